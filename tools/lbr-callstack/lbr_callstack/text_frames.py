# SPDX-License-Identifier: GPL-2.0
"""What the readers of text share: an entry, and frames that are known by little but a name."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from . import CUT
from .profile import GENERATED, KERNEL, Location

MARKER = re.compile(r"(?:0x)?0*fff")
# What bpftrace, BCC and we ourselves print for a function without a name.
NAMELESS = re.compile(r"(.*[+@])?0x[0-9a-f]+|\[unknown\]")
# The outermost functions of the kernel's stacks.
KERNEL_ENTRY = re.compile(r"entry_(SYS|INT80)|asm_(exc|sysvec|common|int80)_|ret_from_fork|"
                          r"common_startup|secondary_startup")
PERF_MAP = re.compile(r"(?:^|/)(?:perf-\d+\.map|jitted-\d+-\d+\.so)$")
# How Python and V8 name generated code in their perf maps.
SCRIPT_NAME = re.compile(r"py::|JS:|LazyCompile:")


class Entry(NamedTuple):
    """A stack with its weight."""
    # An event, a map or a unit. Weights of different ones do not add up.
    event: str
    command: str
    # Innermost first.
    locations: tuple[Location, ...]
    weight: int
    # Only a single sample has these. The time is in seconds, as it was printed.
    time: str = ""
    pid: int = 0
    tid: int = 0


@functools.lru_cache(1 << 18)
def location(name: str, file: str = "") -> Location:
    if MARKER.fullmatch(name):
        return Location(CUT, "")
    return Location(name, GENERATED if PERF_MAP.search(file) or SCRIPT_NAME.match(name) else file,
                    named=not NAMELESS.fullmatch(name))


@functools.lru_cache(1 << 18)
def is_kernel_entry(name: str) -> bool:
    return bool(KERNEL_ENTRY.match(name))


def in_kernel(places: Iterable[Location]) -> list[Location]:
    return [location(place.function, KERNEL) for place in places]


def mark_kernel(places: list[Location]) -> tuple[Location, ...]:
    """Of frames from the innermost out, those up to the kernel's entry are the kernel's."""
    for index in range(len(places), 0, -1):
        if is_kernel_entry(places[index - 1].function):
            return (*in_kernel(places[:index]), *places[index:])
    return tuple(places)
