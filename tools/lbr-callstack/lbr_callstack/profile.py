# SPDX-License-Identifier: GPL-2.0
"""A profile, as the summary and every output format see it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .fold import escape

KERNEL = "[kernel]"
GENERATED = "[JIT]"
OFF_CPU = "off-cpu"


class Location(NamedTuple):
    function: str
    # A path, or a name in brackets.
    file: str
    build_id: str = ""
    # In the file. 0 for all else, so that no output shows where the kernel was loaded.
    offset: int = 0


class Stack(NamedTuple):
    command: str
    cgroup: str
    # Innermost first.
    locations: tuple[Location, ...]


class Style(NamedTuple):
    """Of a flame graph."""
    title: str = ""
    min_width: int | None = None


@dataclass
class Profile:
    event: str
    samples: Counter[Stack] = field(default_factory=Counter)
    weights: Counter[Stack] = field(default_factory=Counter)
    lost: int = 0
    # In seconds: since the epoch, and from there.
    start: float = 0
    duration: float = 0
    # Files in which no function's bounds are known, and those with unnamed functions.
    without_tables: set[str] = field(default_factory=set)
    stripped: set[str] = field(default_factory=set)

    @property
    def kind(self) -> str:
        """The event, without perf's modifiers."""
        name, _, modifiers = self.event.rpartition(":")
        return name if name and set(modifiers) <= set("ukhIGHpPSDWebR") else self.event

    @property
    def in_nanoseconds(self) -> bool:
        return self.kind in ("cpu-clock", "task-clock", OFF_CPU)

    def folded(self) -> Counter[str]:
        stacks: Counter[str] = Counter()
        for stack, weight in self.weights.items():
            names = (stack.command, *(place.function for place in reversed(stack.locations)))
            stacks[";".join(map(escape, names))] += weight
        return stacks
