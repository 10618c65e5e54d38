%% SPDX-License-Identifier: GPL-2.0
%% Books transfers without end, each batch in a new process.
-module(ledger).
-export([main/0]).

book([], Accounts) -> Accounts;
book([{To, Sum} | Rest], Accounts) ->
    Old = case gb_trees:lookup(To, Accounts) of {value, Value} -> Value; none -> 0 end,
    book(Rest, gb_trees:enter(To, Old + Sum, Accounts)).

statement({Account, Sum}) -> io_lib:format("~4b ~s~n", [Account, string:pad(integer_to_list(Sum), 8)]).

batch(Table, N) ->
    Transfers = [{erlang:phash2({N, I}, 30), I} || I <- lists:seq(1, 200)],
    Balances = gb_trees:to_list(book(binary_to_term(term_to_binary(Transfers)), gb_trees:empty())),
    ets:insert(Table, Balances),
    exit(erlang:crc32(lists:map(fun statement/1, Balances))).

run(Table, N) ->
    Batches = [spawn_monitor(fun() -> batch(Table, N + I) end) || I <- lists:seq(1, 4)],
    [receive {'DOWN', Monitor, _, _, _} -> ok end || {_, Monitor} <- Batches],
    run(Table, N + 4).

main() -> run(ets:new(balances, [public, ordered_set]), 0).
