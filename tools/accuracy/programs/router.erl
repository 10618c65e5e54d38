%% SPDX-License-Identifier: GPL-2.0
%% Sends requests to eight processes without end.
-module(router).
-export([main/0]).

ways(0, _) -> 1;
ways(Sum, Coins) when Sum < 0; Coins =:= [] -> 0;
ways(Sum, [Coin | Rest] = Coins) -> ways(Sum - Coin, Coins) + ways(Sum, Rest).

handle(N) ->
    Paths = [<<"/item/", (integer_to_binary(N * I rem 97))/binary>> || I <- lists:seq(1, 60)],
    Hits = lists:foldl(fun(Path, Map) -> maps:update_with(Path, fun(C) -> C + 1 end, 1, Map) end,
                       #{}, Paths),
    Ranked = lists:sort(fun({_, A}, {_, B}) -> A >= B end, maps:to_list(Hits)),
    Missing = try maps:get(none, Hits) catch error:_ -> 0 end,
    length(Ranked) + Missing + ways(40, [1, 2, 5, 10, 20]).

worker() ->
    receive {From, N} -> From ! handle(N) end,
    worker().

route(Workers, N) ->
    [Worker ! {self(), N} || Worker <- Workers],
    [receive _ -> ok end || _ <- Workers],
    route(Workers, N + 1).

main() -> route([spawn(fun worker/0) || _ <- lists:seq(1, 8)], 1).
