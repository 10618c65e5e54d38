# SPDX-License-Identifier: GPL-2.0
"""Have perf unwind the copied stacks of 'perf record --call-graph dwarf', for the reader."""

from __future__ import annotations

import os
import struct
from pathlib import Path
from typing import IO

from . import packages, perf, perf_text

# perf script would otherwise drop all but 127 frames.
MAX_STACK = 8192


def write_chains(data: Path, file: IO[bytes]) -> None:
    """In the form that read_unwound_chains() takes. The names are the reader's business."""
    packages.require([packages.PERF])
    # Before perf had the field dsoff, it printed offsets in place of addresses.
    fields = ["comm", "pid", "tid", "time", "ip", "sym", "dso",
              *["dsoff"] * ("dsoff" in perf.script_fields())]
    text = perf.output("script", data, "-F", ",".join(fields), "--ns", "--no-inline",
                       f"--max-stack={MAX_STACK}")
    for line, frames in perf_text.records(text, perf_text.parse_frame):
        header = perf_text.parse_header(line)
        digits = header.time.replace(".", "")
        chain = b"".join(struct.pack("Q", frame.address) + os.fsencode(frame.file) + b"\0"
                         for frame in frames if not frame.address >> 63)
        if digits.isdecimal() and header.tid < 1 << 32 and len(digits) < 20:
            file.write(struct.pack("qQQ", max(header.tid, 0), int(digits), len(chain)) + chain)
    file.seek(0)
