# SPDX-License-Identifier: GPL-2.0
"""Parse the stacks that BCC's tools print without -f: profile, offcputime, stackcount, memleak."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from . import Error
from .profile import Location
from .text_frames import Entry, in_kernel, location, mark_kernel

# The first line of each tool, with the unit of its numbers.
BANNERS = {re.compile(r"\s*Sampling at \d+ Hertz"): "samples",
           re.compile(r"\s*Tracing off-CPU time \(us\)"): "microseconds",
           re.compile(r"\s*Tracing \d+ functions for"): "calls"}
# A stack ends with its task, which stackcount may leave out, and its weight.
TASK = re.compile(r"-\s+(\S.{0,31}) \(\d+\)|(?:b'(.{1,64})'|(.{1,16})) \[\d+\]")
WEIGHT = re.compile(r"\d{1,20}")
KERNEL_ENDS, LAST_LINE = "--", "Detaching..."

LEAK_REPORT = re.compile(r"\s*\[[\d:]+\] Top \d+ stacks with outstanding allocations")
LEAK = re.compile(r"\s*(\d{1,20}) bytes in \d+ allocations from stack")

ADDRESS = re.compile(r"(?:0x)?([0-9a-f]{12,16}|fff)\s+(?=\S)")
OFFSET = re.compile(r"\+0x[0-9a-f]{1,16}$")


def parse_frame(text: str) -> Location:
    """BCC calls the marker [unknown], so only an address can tell it."""
    address = ADDRESS.match(text)
    if address and address[1].lstrip("0") == "fff":
        return location(address[1])
    text, file = text[address.end() if address else 0:], ""
    if text.endswith("]") and " [" in text:
        text, _, file = text[:-1].rpartition(" [")
    return location(OFFSET.sub("", text), file)


def begins(previous: str, line: str) -> bool:
    """Whether @line shows that this is BCC's text, which may have been pasted without its top."""
    return (any(banner.match(line) for banner in BANNERS)
            or line[0] in " \t" and previous[0] in " \t" and not previous.isspace()
            and bool(WEIGHT.fullmatch(line.strip())))


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    unit = command = ""
    places: list[Location] = []
    for line in lines:
        text = line.strip()
        banner = next((name for pattern, name in BANNERS.items() if pattern.match(line)), "")
        if banner or text in ("", LAST_LINE) or line[0] not in " \t":
            unit, command, places = banner or unit, "", []
        elif WEIGHT.fullmatch(text):
            yield Entry(unit, command, mark_kernel(places), int(text))
            command, places = "", []
        elif task := TASK.fullmatch(text):
            command = task[1] or task[2] or task[3]
        elif text == KERNEL_ENDS:
            places = in_kernel(places)
        else:
            places.append(parse_frame(text))
    if places:
        raise Error("the input ends inside a stack.")


def leak_entries(lines: Iterable[str]) -> Iterator[Entry]:
    """Each of memleak's reports repeats what is still allocated, so only the last one counts."""
    leaks: list[tuple[int, list[Location]]] = []
    for line in lines:
        if LEAK_REPORT.match(line):
            leaks = []
        elif leak := LEAK.match(line):
            leaks.append((int(leak[1]), []))
        elif leaks and line[0] in " \t" and not line.isspace():
            leaks[-1][1].append(parse_frame(line.strip()))
    for size, places in leaks:
        yield Entry("bytes", "", mark_kernel(places), size)
