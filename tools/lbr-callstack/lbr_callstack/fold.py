# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack fold: a line for each distinct stack, with its weight."""

from __future__ import annotations

import argparse
import gc
import io
import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from . import UNKNOWN, Error, bpftrace_text, events, perf_text

NO_CHAINS = ("the input holds no call chains. Record with 'perf record -g', and pass the output "
             "of 'perf script', with 'ip' and 'sym' among its fields. Or pass a map of bpftrace's "
             "whose key holds a stack.")

# An event or a map, a folded stack, its weight, and whether it has any frame.
Entry = tuple[str, str, int, bool]


def escape(name: str) -> str:
    return name.replace(";", ":")


def frame_name(line: str) -> str | None:
    frame = perf_text.parse_frame(line)
    if frame and not frame.symbol:
        raise Error("the input's frames have no symbols. Add 'sym' to the fields of "
                    "'perf script -F'.")
    return escape(frame.name) if frame else None


def perf_entries(lines: Iterable[str]) -> Iterator[Entry]:
    for line, frames in perf_text.records(lines, frame_name):
        if frames:
            header = perf_text.parse_header(line)
            frames.append(escape(header.command) or UNKNOWN)
            frames.reverse()
            yield header.event, ";".join(frames), header.period, True


def entries(lines: Iterator[str]) -> Iterable[Entry]:
    """The first stack shows whose output this is."""
    previous = "\n"
    for line in lines:
        if bpftrace_text.OPENING.match(line):
            return ((name, ";".join(map(escape, key)), value, has_frames)
                    for name, key, value, has_frames
                    in bpftrace_text.entries(itertools.chain([line], lines)))
        if perf_text.FRAME.match(line):
            return perf_entries(itertools.chain([previous, line], lines))
        if line.startswith("PERFILE2"):
            raise Error("the input is a perf.data file. Pass it through 'perf script', or give it "
                        "to 'lbr-callstack report'.")
        previous = line
    return ()


def folded_lines(stacks: Mapping[str, int]) -> Iterator[bytes]:
    for stack in sorted(stacks):
        yield f"{stack} {stacks[stack]}\n".encode(errors="surrogateescape")


def run(options: argparse.Namespace) -> int:
    # Nothing here makes a cycle, and the collector would walk the caches again and again.
    gc.disable()
    stacks: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    samples: Counter[str] = Counter()
    text = io.TextIOWrapper(options.file, "utf-8-sig", "surrogateescape")
    for event, stack, weight, has_frames in entries(text):
        stacks[event][stack] += weight
        if has_frames:
            samples[event] += 1
    if not samples:
        raise Error(NO_CHAINS)
    sys.stdout.buffer.writelines(folded_lines(stacks[events.choose(samples, options.event)]))
    return 0
