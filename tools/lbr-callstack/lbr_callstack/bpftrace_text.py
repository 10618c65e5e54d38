# SPDX-License-Identifier: GPL-2.0
"""Parse the maps that bpftrace prints, where a key holds a stack."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from . import CUT, UNKNOWN, Error

OPENING = re.compile(r"(@\w*)\[")
CLOSING = re.compile(r"\]:(?: (-?\d{1,20})| (.*))?$")
# What ustack(perf) and ustack(raw) add, and the offset of every form.
ADDRESS = re.compile(r"^[0-9a-f]+ (?=\S)")
SUFFIX = re.compile(r"(?:\+\d{1,20})?(?: \([/\[].*)?$")
MARKER = re.compile(r"(?:0x)?0*fff")
KERNEL_ENTRY = re.compile(r"entry_|asm_|ret_from_fork|common_startup|secondary_startup")


def frame_name(line: str) -> str:
    text = line.strip()
    if line.startswith("\t"):
        text = ADDRESS.sub("", text)
    name = SUFFIX.sub("", text, 1)
    return CUT if MARKER.fullmatch(name) else name


def join(words: list[str], stacks: list[list[str]]) -> list[str]:
    """A key's other parts first, then the user's frames, then the kernel's."""
    stacks = [stack[::-1] for stack in stacks if stack]
    stacks.sort(key=lambda stack: bool(KERNEL_ENTRY.match(stack[0])))
    return [*words, *(name for stack in stacks for name in stack)] or [UNKNOWN]


def entries(lines: Iterable[str]) -> Iterator[tuple[str, list[str], int, bool]]:
    """For each entry: its map, its key from the outermost frame on, its value,
    and whether the key has any frame."""
    name = ""
    words: list[str] = []
    stacks: list[list[str]] = []
    for line in lines:
        line = line.rstrip()
        opening = OPENING.match(line)
        if opening:
            name, words, stacks, line = opening[1], [], [], line[opening.end():]
        elif not name:
            continue
        elif line.startswith((" ", "\t")):
            stacks[-1].append(frame_name(line))
            continue

        closing = CLOSING.search(line)
        words += filter(None, map(str.strip, line[:closing.start() if closing else None]
                                  .split(",")))
        stacks.append([])
        if not closing:
            continue
        if closing[1] and int(closing[1]) >= 0:
            yield name, join(words, stacks), int(closing[1]), any(stacks)
        elif any(stacks):
            raise Error(f"the map {name} holds a value that is no width, such as a histogram or a "
                        "negative number. Use count() or sum(), and clear() other maps at the end.")
        name = ""
    if name:
        raise Error(f"the input ends inside an entry of the map {name}.")
