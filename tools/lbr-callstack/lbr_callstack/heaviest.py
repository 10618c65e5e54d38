# SPDX-License-Identifier: GPL-2.0
"""Which function answers for each stack's weight, and which functions weigh most.

That is the function that was running, as in 'perf report --no-children', except where its name
would tell nothing: every wait ends in the scheduler, every allocation in malloc(), and every line
of a script in the interpreter. Nor does a standard library's function that has no name.
"""

from __future__ import annotations

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from . import UNKNOWN
from .frames import WAITING
from .profile import GENERATED, OFF_CPU, Kind, Location, Profile, Stack

SHOWN = 5
NAME_LENGTH = 60
# A caller or callee is mentioned if it has this share of a function's weight.
NOTABLE = 0.25

SYSTEM_FILE = re.compile(r"\[vdso\]|ld-(linux|musl)|lib(c|m|pthread|gcc_s|stdc\+\+|c\+\+)[-.]")
SYSTEM_SOURCE = re.compile(r"/usr/(include|lib/gcc)/|/rustc/|.*/library/(core|alloc|std)/src/")
SYSTEM_NAME = re.compile(r"(\S+ |<)?(std|core|alloc|__gnu_cxx)::|operator (new|delete)|runtime\.")
CLOSURE = re.compile(r"\{\{closure\}\}|\{closure#\d+\}|\{lambda\(")
# Text often has no files. That leaves the C library's best-known names, and bare addresses, which
# are most often its stripped inner functions.
LIBC_NAME = re.compile(r"0x|\[unknown\]|\[?libc\.so|__|_int_|pthread_|futex_|lll_|"
                       r"(m|c|re)alloc$|free$|mem(cpy|move|set)$|"
                       r"(u|nano|clock_nano)?sleep$|(p?read|p?write|e?p?poll|select|syscall)$|"
                       r"epoll_p?wait$|accept4?$|recv(from|msg)?$|wait(4|pid)$|f(data)?sync$")


class Charge(NamedTuple):
    place: Location
    # What else is worth knowing of this stack, such as ("from", the caller), or nothing.
    relation: str = ""
    other: str = ""


class Function(NamedTuple):
    name: str
    weight: int
    caption: str


@functools.lru_cache(1 << 18)
def is_system(place: Location) -> bool:
    """Whether it is the kernel's or a standard library's code, which a program only calls."""
    if place.kind is Kind.GENERATED:
        return False
    return bool(place.kind is not Kind.NATIVE or SYSTEM_NAME.match(place.function)
                or SYSTEM_SOURCE.match(place.source) or place.function == WAITING
                or (SYSTEM_FILE.match(os.path.basename(place.file)) if place.file
                    else LIBC_NAME.match(place.function)))


def script_function(places: tuple[Location, ...]) -> Location | None:
    """The innermost generated function, if only its runtime and the system lie within it."""
    for index, place in enumerate(places):
        if place.file == GENERATED and place.named:
            runtime = next((caller.file for caller in places[index:]
                            if caller.kind is Kind.NATIVE), None)
            within = places[:index]
            return place if all(callee.file == runtime or callee.kind is Kind.GENERATED
                                or is_system(callee) for callee in within) else None
    return None


def charge(stack: Stack, to_caller: bool) -> Charge:
    places = stack.locations
    if not places:
        return Charge(Location(UNKNOWN, ""))
    # A closure's or a standard library's inlined code is part of the function that it is in.
    while len(places) > 1 and places[0].inlined and (is_system(places[0])
                                                     or CLOSURE.search(places[0].function)):
        places = places[1:]
    leaf = places[0]
    script = script_function(places)
    own = next((place for place in places if not is_system(place)), leaf)
    own = script or own
    if own is leaf:
        return Charge(leaf)
    if stack.waiting or to_caller or is_system(leaf) and not leaf.named:
        # The call that the program made says more than where it ended.
        calls = [place for place in places[:places.index(own)] if place.named
                 and is_system(place) and not place.inlined and place.function != WAITING
                 and place.kind is not Kind.CUT]
        return Charge(own, "waiting in" if stack.waiting else "in",
                      calls[-1].function if calls else leaf.function)
    if not script:
        return Charge(leaf, "from", own.function)
    # What a script's function calls directly is the interpreter's loop.
    is_notable = leaf.named and (is_system(leaf) or places.index(own) > 1)
    return Charge(own, "in", leaf.function) if is_notable else Charge(own)


def charges(profile: Profile) -> Iterator[tuple[Stack, Charge, int]]:
    # Other events than time may all come from the same few places, as a probe's do.
    is_time = profile.in_nanoseconds or "cycles" in profile.kind
    to_caller = profile.kind == OFF_CPU or not is_time and all(
        is_system(stack.locations[0]) for stack in profile.weights if stack.locations)
    for stack, weight in profile.weights.items():
        yield stack, charge(stack, to_caller), weight


def shorten(name: str, length: int = NAME_LENGTH) -> str:
    """Both ends of a long name tell something: a class and a method, or a function and a file."""
    if len(name) <= length:
        return name
    tail = length // 3
    return f"{name[:length - tail - 3]}...{name[-tail:]}"


def caption(name: str, others: Counter[tuple[str, str]], weight: int) -> str:
    """A function's name, with the caller or callee that has the most of its @weight."""
    for (relation, other), part in others.most_common(1):
        if part >= NOTABLE * weight > 0:
            share = f"{part / weight:.0%} " if part < 0.995 * weight else ""
            return f"{shorten(name)}  ({share}{relation} {shorten(other)})"
    return shorten(name)


class Tally:
    """Weights by function."""

    def __init__(self) -> None:
        self.weights: Counter[str] = Counter()
        self.others: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, charge: Charge, weight: int) -> None:
        self.weights[charge.place.function] += weight
        if charge.relation:
            self.others[charge.place.function][charge.relation, charge.other] += weight

    def heaviest(self, count: int = SHOWN) -> list[Function]:
        return [Function(name, weight, caption(name, self.others[name], weight))
                for name, weight in self.weights.most_common(count) if weight]


def tally(profile: Profile) -> Tally:
    functions = Tally()
    for _, charged, weight in charges(profile):
        functions.add(charged, weight)
    return functions
