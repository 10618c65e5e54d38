# SPDX-License-Identifier: GPL-2.0
"""A profile, as the summary and every output format see it."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from . import CUT

KERNEL = "[kernel]"
GENERATED = "[JIT]"
# The events of profiles that weigh waiting threads, and running and waiting ones together.
OFF_CPU = "off-cpu"
WALL = "wall"


class Kind(enum.Enum):
    KERNEL = "kernel"
    NATIVE = "native"
    GENERATED = "generated"
    CUT = "cut"


class Location(NamedTuple):
    """One frame. An address in inlined code gives several, which share its file and offset."""
    function: str
    # The path of the program or library, or a name in brackets.
    file: str
    build_id: str = ""
    # Of the instruction in the file; for a caller, of the call's last byte. It is 0 where there
    # is no file, so that no output shows where the kernel was loaded.
    offset: int = 0
    # From debug information, if there is any.
    source: str = ""
    line: int = 0
    # The compiler inlined this function into the next frame out.
    inlined: bool = False
    # False if @function is only a stand-in, such as libc.so.6+0x2724a or [JIT].
    named: bool = True

    @property
    def kind(self) -> Kind:
        if self.file == KERNEL:
            return Kind.KERNEL
        if self.file == GENERATED:
            return Kind.GENERATED
        return Kind.CUT if self.function == CUT and not self.offset else Kind.NATIVE


class Stack(NamedTuple):
    # The thread's name.
    command: str
    cgroup: str
    # Innermost first. Frames beyond a marker were found by frame pointers alone.
    locations: tuple[Location, ...]
    # These are 0 and empty where the input does not tell.
    pid: int = 0
    tid: int = 0
    # The name of the process's main thread.
    process: str = ""
    # The thread was off the CPU.
    waiting: bool = False

    @property
    def cut_at(self) -> int | None:
        """The index of the first marker, or None for a whole chain."""
        return next((index for index, place in enumerate(self.locations)
                     if place.function == CUT and place.kind is Kind.CUT), None)


class Sample(NamedTuple):
    # In nanoseconds from the profile's start. A wait begins then, and lasts for its weight.
    time: int
    weight: int
    stack: Stack


def escape(name: str) -> str:
    """In folded stacks, a semicolon ends a frame and a line ends a stack."""
    return name.replace(";", ":").replace("\n", " ").replace("\r", " ")


@dataclass
class Profile:
    event: str
    samples: Counter[Stack] = field(default_factory=Counter)
    weights: Counter[Stack] = field(default_factory=Counter)
    lost: int = 0
    # In seconds: since the epoch, and from there.
    start: float = 0
    duration: float = 0
    # Files in which a chain was cut where no unwind table describes the code, and files that
    # lack the symbol of a sampled function.
    without_tables: set[str] = field(default_factory=set)
    stripped: set[str] = field(default_factory=set)
    # Where in each file its code is mapped from, by the path and the build ID.
    code_offsets: dict[tuple[str, str], int] = field(default_factory=dict)
    # Every sample, in order of time. It is empty unless the reader was asked for it.
    timeline: list[Sample] = field(default_factory=list)
    # The input ends early, so the profile lacks its last samples.
    truncated: bool = False
    # Files that gave no names at all, with the reason, such as "was replaced or deleted".
    unread: dict[str, str] = field(default_factory=dict)
    # Perf maps that exist but were not used, with the reason, by the process's ID.
    refused_maps: dict[int, str] = field(default_factory=dict)
    # How many threads were already waiting at the start, with a chain that could not be taken.
    missing_waits: int = 0

    @property
    def kind(self) -> str:
        """The event, without perf's modifiers."""
        name, _, modifiers = self.event.rpartition(":")
        return name if name and set(modifiers) <= set("ukhIGHpPSDWebR") else self.event

    @property
    def in_nanoseconds(self) -> bool:
        return self.kind in ("cpu-clock", "task-clock", OFF_CPU, WALL)

    def add(self, stack: Stack, weight: int, count: int = 1) -> None:
        self.samples[stack] += count
        self.weights[stack] += weight
