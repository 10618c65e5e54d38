# SPDX-License-Identifier: GPL-2.0
"""Symbols from the servers in DEBUGINFOD_URLS. perf itself reads only those that are installed."""

from __future__ import annotations

import os
import re
import shutil
import subprocess

from .elf import Ranges

FUNCTION = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [tTwWi] (.+)$", re.MULTILINE)


def is_set_up() -> bool:
    return bool(os.environ.get("DEBUGINFOD_URLS", "").strip()
                and all(map(shutil.which, ("debuginfod-find", "nm", "c++filt"))))


def output(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8",
                          errors="surrogateescape").stdout


class Symbols:
    def __init__(self, build_id: str) -> None:
        path = output("debuginfod-find", "debuginfo", build_id).strip()
        listing = output("nm", "--defined-only", "--print-size", path) if path else ""
        # Without parameters, as perf names functions.
        found = [(int(start, 16), int(size, 16), name) for start, size, name in
                 FUNCTION.findall(output("c++filt", "--no-params", text=listing))]
        self.names = {start: name for start, _, name in found}
        self.ranges = Ranges((start, start + size) for start, size, _ in found)

    def name(self, address: int) -> str | None:
        start = self.ranges.start_of(address)
        return None if start is None else self.names[start]
