% SPDX-License-Identifier: GPL-2.0
% Usage: erl -run work main SECONDS. Nine tenths of the work are in heavy/2.
-module(work).
-export([main/1]).

heavy(State, 0) -> State;
heavy(State, Step) -> heavy((State * 7 + Step) rem 65521, Step - 1).

light(State, 0) -> State;
light(State, Step) -> light((State * 5 + Step) rem 65521, Step - 1).

serve(State, End) ->
    case erlang:monotonic_time(millisecond) < End of
        true -> serve(light(heavy(State, 1800000), 200000), End);
        false -> halt()
    end.

main([Seconds]) ->
    ok = file:write_file("ready", ""),
    serve(1, erlang:monotonic_time(millisecond) + round(1000 * list_to_float(Seconds))).
