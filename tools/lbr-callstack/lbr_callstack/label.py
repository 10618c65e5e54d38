# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack label: show the marker as [cut], and change no other byte."""

from __future__ import annotations

import argparse
import itertools
import re
import sys
from typing import BinaryIO

from .text_profile import refuse_other_than_text

# The marker as a frame of 'perf script', or of bpftrace's ustack(perf). In a
# known file, fff is an offset.
PERF_MARKER = re.compile(rb"^(\s+fff) (?:\[unknown\]|0xfff)(?=(?: \(\[unknown\]\))?\s*$)")
# The same from bpftrace, in the trees of 'perf report', and in folded stacks.
BARE_MARKER = re.compile(rb"(^[\s|]*(?:-+[\d.]+%?-+|---)?|^[\d.]+%? |;)0x0*fff"
                         rb"(?=;|(?: \d+| \(\[unknown\]\))?\s*$)")
# Most addresses hold "fff", so this must say more to spare most lines the two above.
HINT = re.compile(rb"fff(?<=[ \tx0]fff)(?![0-9a-f])")


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("file", nargs="?", type=argparse.FileType("rb"), metavar="FILE",
                       help="default: standard input")
    group.add_argument("-i", "--input", type=argparse.FileType("rb"), metavar="FILE",
                       help="the same as FILE")


def source(options: argparse.Namespace) -> BinaryIO:
    return options.input or options.file or sys.stdin.buffer


def run(options: argparse.Namespace) -> int:
    output, interactive = sys.stdout.buffer, sys.stdout.line_buffering
    file = source(options)
    first = file.readline()
    refuse_other_than_text(first)
    for line in itertools.chain([first], file):
        if HINT.search(line):
            line = BARE_MARKER.sub(rb"\1[cut]", PERF_MARKER.sub(rb"\1 [cut]", line))
        output.write(line)
        if interactive:
            output.flush()
    return 0
