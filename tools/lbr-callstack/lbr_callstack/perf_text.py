# SPDX-License-Identifier: GPL-2.0
"""Parse the text that 'perf script' prints, whichever fields it was asked for."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from . import CUT, MARKER, UNKNOWN

T = TypeVar("T")

CACHED_LINES = 1 << 18

# A frame begins with a tab and an address that is padded to 16 columns. Pasting turns the tab into
# spaces, and then a padded name such as "dd", or a field such as phys_addr, looks much the same.
# But an address ends further right, or, if the spaces were squeezed, a symbol and a file follow.
ENDS_FAR_RIGHT = r" {1,200}[0-9a-f]{1,16}(?<=.{17})"
HAS_SYMBOL_AND_FILE = r" {1,16}[0-9a-f]{1,16} (?!\[?\d| )(?=.*\)\s?$).* \([/\[i]"
FRAME = re.compile(rf"(?: *\t|(?={ENDS_FAR_RIGHT}|{HAS_SYMBOL_AND_FILE}))"
                   r" *([0-9a-f]{1,16})(?= |$) ?")
# Where the file begins. A C++ symbol has parentheses of its own.
FILE = re.compile(r"(?:^| )\((?=[/\[]|inlined\)$)|(?<=\[unknown\]) \(|\+0x[0-9a-f]+ \(")
OFFSET = re.compile(r"\+0x([0-9a-f]+)$")

# A header is: comm, pid/tid, [cpu], misc, date, time, period, event, and more.
# Any may be missing. perf pads each number to a width, and where no other
# field tells, only that width does.
ID_WIDTH, TIME_WIDTH, PERIOD_WIDTH = 5, 12, 10
# Searches stop here, so a long line costs no more than a short one.
HEADER_LENGTH = 160
# The time, from its point on: a search for a fixed character is much the fastest.
TIME = re.compile(r"\.(?<=\d\.)\d{6,}:(?!\S)")
SHORT_TIME = re.compile(r"\.(?<=\d\.)\d+:(?!\S)")
AFTER_TIME = re.compile(r"( +\d+(?!\S))?(?: +(\S+):(?!\S))?")
WITHOUT_TIME = re.compile(r"(?<! )(?:( +\d+)(?= +\S+:(?!\S)| *$)|(?= +\S+:(?!\S))| *$)")
TASK = re.compile(r"(?P<comm>.*?)(?P<ids>(?:^| +)(?P<pid>-?\d+)(?:/(?P<tid>-?\d+))?)?"
                  r"(?P<cpu> +\[-?\d+\])?(?: +(?=[KUHGgMESp][KUHGgMESp ]{5})[A-Za-z]+)?"
                  r"(?: +\d{4}-\d\d-\d\d [\d:.]+)?(?P<padding> *)")
HYBRID_EVENT = re.compile(r"cpu_(?:core|atom|lowpower)/([^/:]+):?([^/]*)/:?(\w*)")


class Frame(NamedTuple):
    address: int
    # Either is empty if perf was not asked for it.
    symbol: str
    file: str

    @property
    def is_marker(self) -> bool:
        return self.address == MARKER and self.file in ("", UNKNOWN)

    @property
    def name(self) -> str:
        if self.is_marker and self.symbol == UNKNOWN:
            return CUT
        if self.symbol == UNKNOWN and self.file:
            return f"[{os.path.basename(self.file).strip('[]')}]"
        return self.symbol


class Header(NamedTuple):
    command: str
    # 0 if unknown. With one ID in the line, both are that.
    pid: int
    tid: int
    time: str
    period: int
    event: str
    rest: str


def split_offset(text: str) -> tuple[str, int | None]:
    found = OFFSET.search(text)
    return (text[:found.start()], int(found[1], 16)) if found else (text, None)


def parse_frame(line: str) -> Frame | None:
    """With the field dsoff, the frame's address is its offset in the file."""
    start = FRAME.match(line)
    if not start:
        return None
    address, symbol, file = int(start[1], 16), line[start.end():].rstrip(), ""
    found = FILE.search(symbol) if symbol.endswith(")") else None
    if found:
        file, offset = split_offset(symbol[found.end():-1])
        symbol = symbol[:found.start()]
        address = address if offset is None or address >> 63 else offset
    return Frame(address, split_offset(symbol)[0], file)


@functools.lru_cache(CACHED_LINES)
def parse_task(text: str, time_length: int) -> tuple[str, int, int]:
    found = TASK.fullmatch(text)
    if not found or not found["pid"]:
        return (found["comm"] if found else text).strip(), 0, 0
    # In a line that is padded, a number that is not belongs to a name such as "Worker 2".
    if (len(found["padding"]) + time_length > TIME_WIDTH + 1 and not found["tid"]
            and len(found["ids"]) <= ID_WIDTH and found["comm"]):
        return (found["comm"] + found["ids"]).strip(), 0, 0
    return found["comm"].strip(), int(found["pid"]), int(found["tid"] or found["pid"])


@functools.lru_cache(CACHED_LINES)
def event_name(text: str) -> str:
    """One name for an event on each of a hybrid CPU's PMUs, whose precision may differ."""
    hybrid = HYBRID_EVENT.fullmatch(text)
    if not hybrid:
        return text
    return f"{hybrid[1]}:{re.sub('[pP]', '', hybrid[2] + hybrid[3])}".rstrip(":")


def parse_header(line: str) -> Header:
    found = TIME.search(line, 0, HEADER_LENGTH) or SHORT_TIME.search(line, 0, HEADER_LENGTH)
    if found:
        point, position = found.span()
        task_end = line.rfind(" ", 0, point) + 1
        time = line[task_end:position - 1]
        task = parse_task(line[:task_end], position - task_end)
    else:
        found = WITHOUT_TIME.search(line, 0, HEADER_LENGTH)
        position, time = found.start() if found else 0, ""
        if found and found[1] and len(found[1]) < PERIOD_WIDTH:
            position = found.end()
        # Without the time there is nothing to tell padding by, so assume it.
        task = parse_task(line[:position] + " " * 6, TIME_WIDTH)

    fields = AFTER_TIME.match(line, position)
    assert fields
    number, event = fields.groups("")
    # With no event after it, a wider number is an address or a weight.
    is_period = number and (event or len(number) <= max(PERIOD_WIDTH, len(number.lstrip())) + 1
                            or not time)
    return Header(*task, time, int(number[-20:]) if is_period else 1, event_name(event),
                  line[fields.end():].strip())


def records(lines: Iterable[str],
            parse: Callable[[str], T | None]) -> Iterator[tuple[str, list[T]]]:
    """Each line that is no frame, with the frames below it, innermost first."""
    parse = functools.lru_cache(CACHED_LINES)(parse)
    header = ""
    frames: list[T] = []
    below_frame = False
    for line in lines:
        if line[0] in "\t " and (frame := parse(line)) is not None:
            frames.append(frame)
            below_frame = True
            continue
        # The field srcline puts an indented line below each frame.
        if not (below_frame and line.startswith("  ") and not line.isspace()):
            if frames or header:
                yield header, frames
                frames = []
            header = line.rstrip("\n")
        below_frame = False
    if frames or header:
        yield header, frames
