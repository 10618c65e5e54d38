# SPDX-License-Identifier: GPL-2.0
"""A profile's stacks as they are shown, from the thread's name to the running function."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .profile import WALL, Kind, Location, Profile, Stack, escape

WAITING = "[waiting]"
# The kinds of frame, with what a picture's legend and a frame's details say of each.
KINDS = {
    "task": ("thread", ""),
    "native": ("native", ""),
    "inlined": ("inlined", "Inlined into its caller"),
    "generated": ("generated", "Generated code"),
    "kernel": ("kernel", ""),
    "waiting": ("waiting", "The thread was off the CPU"),
    "cut": ("cut", "The chain was cut: callers are missing here"),
    "unverified": ("beyond a cut", "Found by frame pointers alone, so callers may be missing"),
}


class Frame(NamedTuple):
    name: str
    # One of KINDS.
    kind: str
    file: str = ""
    source: str = ""
    line: int = 0


# Outermost first.
Chain = tuple[Frame, ...]


@functools.lru_cache(1 << 18)
def frame_of(place: Location) -> Frame:
    kind = "inlined" if place.inlined and place.kind is Kind.NATIVE else place.kind.value
    return Frame(place.function, kind, place.file, place.source, place.line)


def thread_name(stack: Stack) -> str:
    return f"{stack.command} (thread {stack.tid})" if stack.tid else stack.command


def calls_of(stack: Stack) -> list[Frame]:
    frames = list(map(frame_of, stack.locations))
    kinds = [frame.kind for frame in frames]
    if "cut" in kinds:
        for index in range(kinds.index("cut"), len(frames)):
            if kinds[index] != "cut":
                frames[index] = frames[index]._replace(kind="unverified")
    frames.reverse()
    return frames


def chain_of(stack: Stack, wall: bool) -> Chain:
    """Wall time is shown by thread. Its waits lie under the same callers as the work, so that a
    function's width is the time that it took, and a frame of their own sets them apart."""
    frames = calls_of(stack)
    if wall and stack.waiting:
        user = [frame for frame in frames if frame.kind != "kernel"]
        frames = [*user, Frame(WAITING, "waiting"),
                  *(frame._replace(kind="waiting") for frame in frames if frame.kind == "kernel")]
    if stack.command:
        frames.insert(0, Frame(thread_name(stack) if wall else stack.command, "task"))
    return tuple(frames)


def chains(profile: Profile) -> Iterator[tuple[Chain, int]]:
    """With their weights. A chain may come more than once."""
    wall = profile.kind == WALL
    for stack, weight in profile.weights.items():
        yield chain_of(stack, wall), weight


def folded(profile: Profile) -> Counter[str]:
    stacks: Counter[str] = Counter()
    escaped = functools.cache(escape)
    for chain, weight in chains(profile):
        stacks[";".join([escaped(frame.name) for frame in chain])] += weight
    return stacks


def render_folded(profile: Profile) -> bytes:
    return "".join(f"{stack} {weight}\n" for stack, weight
                   in sorted(folded(profile).items())).encode(errors="surrogateescape")
