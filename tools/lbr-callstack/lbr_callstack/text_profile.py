# SPDX-License-Identifier: GPL-2.0
"""Read a profile from text: folded stacks, or what perf script, bpftrace or BCC prints."""

from __future__ import annotations

import gc
import io
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from . import CUT, UNKNOWN, Error, bcc_text, bpftrace_text, events, folded_text, perf_text
from .profile import KERNEL, Location, Profile, Sample, Stack
from .text_frames import Entry, location

NO_CHAINS = ("the input holds no call chains. Record with 'perf record -g', and pass the output "
             "of 'perf script', with 'ip' and 'sym' among its fields. Or pass folded stacks, the "
             "stacks of a BCC tool, or a map of bpftrace's whose key holds a stack.")
# Enough of an input to tell what it is.
HEAD_SIZE = 16
COMPRESSED = "the input is compressed with {0}. Pass it through '{0} -dc'."
WIDE = "the input is {0} text. Pass it through 'iconv -f {0} -t UTF-8'."
NOT_TEXT = (
    (rb"\x1f\x8b", COMPRESSED.format("gzip")),
    (rb"\x28\xb5\x2f\xfd", COMPRESSED.format("zstd")),
    (rb"\xfd7zXZ", COMPRESSED.format("xz")),
    (rb"BZh\d1AY", COMPRESSED.format("bzip2")),
    (rb"\x04\x22\x4d\x18", COMPRESSED.format("lz4")),
    (rb"PK\x03\x04", "the input is a compressed ZIP archive. Pass it through 'funzip'."),
    (rb"\xff\xfe\0\0|\0\0\xfe\xff", WIDE.format("UTF-32")),
    (rb"\xff\xfe|\xfe\xff", WIDE.format("UTF-16")),
    (rb"([^\0]\0){4}", WIDE.format("UTF-16LE")),
    (rb"(\0[^\0]){4}", WIDE.format("UTF-16BE")),
    (rb"PERFILE2", "the input is a perf.data file. Pass it through 'perf script', or give it to "
     "'lbr-callstack report'."),
)


class Totals(Profile):
    """A profile whose samples were added up before we got it. Its counts are its weights."""


def refuse_other_than_text(head: bytes) -> None:
    for start, message in NOT_TEXT:
        if re.match(start, head):
            raise Error(message)


def with_head(head: bytes, file: BinaryIO) -> Iterator[str]:
    """The lines of a file of which @head has been read."""
    first = io.BytesIO(head + file.readline())
    for part, encoding in ((first, "utf-8-sig"), (file, "utf-8")):
        for line in io.TextIOWrapper(part, encoding, "surrogateescape"):
            # Web pages and mail keep an indent with no-break spaces.
            yield line.replace("\xa0", " ")


def perf_location(line: str) -> Location | None:
    frame = perf_text.parse_frame(line)
    if not frame:
        return None
    if not frame.symbol:
        raise Error("the input's frames have no symbols. Add 'sym' to the fields of "
                    "'perf script -F'.")
    if frame.name == CUT:
        return location(CUT)
    inlined = frame.file == "inlined"
    file = KERNEL if frame.address >> 63 else "" if inlined else frame.file
    return location(frame.name, file)._replace(inlined=inlined, named=frame.symbol != UNKNOWN)


def perf_entries(lines: Iterable[str]) -> Iterator[Entry]:
    for line, places in perf_text.records(lines, perf_location):
        if places:
            header = perf_text.parse_header(line)
            yield Entry(header.event, header.command or UNKNOWN, tuple(places), header.period,
                        header.time, header.pid, header.tid)


def recognize(lines: Iterator[str]) -> tuple[type[Profile], Iterable[Entry]]:
    """The first stack shows whose output this is."""
    top: list[str] = []
    everything, previous = itertools.chain(top, lines), "\n"
    only_addresses = True
    for line in lines:
        top.append(line)
        # Without chains, 'perf script -F ip,sym' prints what looks like one endless pasted stack.
        only_addresses = only_addresses and line[0] == " " and bool(perf_text.FRAME.match(line))
        if only_addresses:
            previous = line
            continue
        if bpftrace_text.OPENING.match(line):
            return Totals, bpftrace_text.entries(everything)
        if bcc_text.LEAK.match(line):
            return Totals, bcc_text.leak_entries(everything)
        if bcc_text.begins(previous, line):
            return Totals, bcc_text.entries(everything)
        if perf_text.FRAME.match(line) or perf_text.FRAME.match(previous):
            return Profile, perf_entries(everything)
        # Only now is it certain that the line before was not the header of a sample.
        if ";" in previous and folded_text.split(previous):
            return Totals, folded_text.entries(everything)
        previous = line
    if ";" in previous and folded_text.split(previous) or all(
            folded_text.split(line) and not perf_text.TIME.search(line)
            for line in top if not line.isspace()):
        return Totals, folded_text.entries(top)
    return Totals, ()


def nanoseconds(time: str) -> int:
    whole, _, fraction = time.partition(".")
    return int(whole[-12:] + fraction[:9].ljust(9, "0")) if whole.isdecimal() else 0


def read(file: BinaryIO, event: str | None = None, timeline: bool = False,
         head: bytes = b"") -> Profile:
    """@head is what has been read of @file already."""
    head += file.read(HEAD_SIZE)
    refuse_other_than_text(head)
    # Nothing here makes a cycle, and the collector would walk the caches again and again.
    gc.disable()
    kind, entries = recognize(with_head(head, file))
    profiles: dict[str, Profile] = defaultdict(lambda: kind(""))
    times: dict[str, list[int]] = defaultdict(list)
    with_frames: Counter[str] = Counter()
    for entry in entries:
        profile = profiles[entry.event]
        stack = Stack(entry.command, "", entry.locations, entry.pid, entry.tid)
        profile.add(stack, entry.weight, entry.weight if kind is Totals else 1)
        if entry.locations:
            with_frames[entry.event] += 1
        if entry.time:
            times[entry.event].append(nanoseconds(entry.time))
            if timeline:
                profile.timeline.append(Sample(times[entry.event][-1], entry.weight, stack))
    if not with_frames:
        raise Error(NO_CHAINS)

    event = events.choose(with_frames, event)
    profile, start = profiles[event], min(times[event], default=0)
    profile.event, profile.duration = event, (max(times[event], default=0) - start) / 1e9
    profile.timeline = [sample._replace(time=sample.time - start)
                        for sample in sorted(profile.timeline, key=lambda sample: sample.time)]
    return profile
