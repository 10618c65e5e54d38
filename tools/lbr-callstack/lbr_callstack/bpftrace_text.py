# SPDX-License-Identifier: GPL-2.0
"""Parse the maps that bpftrace prints, where a key holds a stack."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from . import UNKNOWN, Error
from .profile import Location
from .text_frames import Entry, in_kernel, is_kernel_entry, location

OPENING = re.compile(r"(\s*)(@\w*)\[")
CLOSING = re.compile(r"\]:(?:\s+(-?\d{1,20})|\s(.*))?$")
# What ustack(perf) and ustack(raw) add, and the offset of every form.
ADDRESS = re.compile(r"^(?:fff|[0-9a-f]{5,16}) (?=\S)")
SUFFIX = re.compile(r"(?:\+\d{1,20})?(?: \(([/\[].*))?$")


def parse_frame(line: str) -> Location:
    text = ADDRESS.sub("", line.strip())
    suffix = SUFFIX.search(text)
    assert suffix
    return location(text[:suffix.start()], (suffix[1] or "").removesuffix(")"))


def make_entry(name: str, words: list[str], stacks: list[list[Location]], value: int) -> Entry:
    """A key's other parts are outermost, then come the user's frames, then the kernel's."""
    kernel = [stack for stack in stacks if stack and is_kernel_entry(stack[-1].function)]
    user = [stack for stack in stacks if stack not in kernel]
    places = [*(place for stack in kernel[::-1] for place in in_kernel(stack)),
              *(place for stack in user[::-1] for place in stack)]
    if not places:
        return Entry(name, ";".join(words) or UNKNOWN, (), value)
    return Entry(name, "".join(words[:1]), (*places, *map(location, words[:0:-1])), value)


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    name = indent = ""
    words: list[str] = []
    stacks: list[list[Location]] = []
    for line in lines:
        line = line.rstrip()
        opening = OPENING.match(line)
        if opening:
            (indent, name), words, stacks, line = opening.groups(), [], [], line[opening.end():]
        elif not name:
            continue
        elif line.removeprefix(indent).startswith((" ", "\t")):
            stacks[-1].append(parse_frame(line))
            continue

        closing = CLOSING.search(line)
        words += filter(None, map(str.strip, line[:closing.start() if closing else None]
                                  .split(",")))
        stacks.append([])
        if not closing:
            continue
        if closing[1] and int(closing[1]) >= 0:
            yield make_entry(name, words, stacks, int(closing[1]))
        elif any(stacks):
            raise Error(f"the map {name} holds a value that is no width, such as a histogram or a "
                        "negative number. Use count() or sum(), and clear() other maps at the end.")
        name = ""
    if name:
        raise Error(f"the input ends inside an entry of the map {name}.")
