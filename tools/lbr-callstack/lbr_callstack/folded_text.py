# SPDX-License-Identifier: GPL-2.0
"""Parse folded stacks: on each line, frames from the outermost in, and a weight."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from . import Error
from .profile import GENERATED, KERNEL, Location
from .text_frames import Entry, location, mark_kernel

WEIGHT = re.compile(r"\d{1,20}")
# What FlameGraph's scripts and BCC add to a name.
ANNOTATIONS = {"_[k]": KERNEL, "_[j]": GENERATED}
INLINED = "_[i]"
SHOWN_LENGTH = 30


def split(line: str) -> tuple[str, int] | None:
    words = line.strip().rsplit(None, 1)
    return (words[0], int(words[1])) if len(words) == 2 and WEIGHT.fullmatch(words[1]) else None


@functools.lru_cache(1 << 18)
def parse_frame(name: str) -> Location:
    if name.endswith(INLINED):
        return Location(name.removesuffix(INLINED), "", inlined=True)
    file = ANNOTATIONS.get(name[-4:], "")
    return location(name[:-4] if file else name, file)


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    """A line without a semicolon may be a tool's remark. One with it must be a whole stack."""
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("# "):
            continue
        found = split(line)
        if found:
            places = list(map(parse_frame, found[0].split(";")[::-1]))
            yield Entry("", "", mark_kernel(places), found[1])
        elif ";" in line:
            raise Error(f"line {number} of the folded stacks does not end in a space and a whole "
                        f"number: ...{line.strip()[-SHOWN_LENGTH:]!r}")
