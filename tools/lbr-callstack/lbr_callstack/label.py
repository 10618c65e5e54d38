# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack label: show the marker as [cut], and change no other byte."""

import argparse
import re
import sys

# The marker as a frame of 'perf script', or of bpftrace's ustack(perf). In a
# known file, fff is an offset.
PERF_MARKER = re.compile(rb"^(\s+fff) (?:\[unknown\]|0xfff)(?=(?: \(\[unknown\]\))?\s*$)")
# The same from bpftrace, in the trees of 'perf report', and in folded stacks.
BARE_MARKER = re.compile(rb"(^[\s|]*(?:-+[\d.]+%?-+|---)?|^[\d.]+%? |;)0x0*fff"
                         rb"(?=;|(?: \d+| \(\[unknown\]\))?\s*$)")
# Most addresses hold "fff", so this must say more to spare most lines the two above.
HINT = re.compile(rb"fff(?<=[ \tx0]fff)(?![0-9a-f])")


def run(options: argparse.Namespace) -> int:
    output, interactive = sys.stdout.buffer, sys.stdout.line_buffering
    for line in options.file:
        if HINT.search(line):
            line = BARE_MARKER.sub(rb"\1[cut]", PERF_MARKER.sub(rb"\1 [cut]", line))
        output.write(line)
        if interactive:
            output.flush()
    return 0
