# SPDX-License-Identifier: GPL-2.0
"""Name each frame, also where perf found no symbol."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Optional

from . import CUT, UNKNOWN, debuginfod, elf
from .perf_text import Frame
from .profile import GENERATED, KERNEL, Location
from .progress import Progress

GENERATED_FILE = re.compile(r"/tmp/perf-\d+\.map$|//anon|/memfd:|/dev/zero|\[anon[:_]|"
                            r".*/jitted-\d+-\d+\.so$")

# A path and a build ID, which may be empty.
File = tuple[str, str]


def is_kernel(frame: Frame) -> bool:
    return bool(frame.address >> 63)


class Symbolizer:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.binaries: dict[File, Optional[elf.Binary]] = {}
        self.fetched: dict[File, debuginfod.Symbols] = {}
        self.may_fetch = debuginfod.is_set_up()
        self.stripped: set[str] = set()

    def binary(self, file: File, pid: int) -> elf.Binary | None:
        """As the process sees it, which may be in a container; as we do; or from perf's cache."""
        if file not in self.binaries:
            path, build_id = file
            places = (f"/proc/{pid}/root{path}", path,
                      os.path.expanduser(f"~/.debug/.build-id/{build_id[:2]}/{build_id[2:]}/elf"))
            self.binaries[file] = next(
                filter(None, (elf.load(Path(place), build_id) for place in places)), None)
        return self.binaries[file]

    def lacks_table(self, place: Location, pid: int) -> bool:
        binary = self.binary((place.file, place.build_id), pid) if place.offset else None
        return binary is not None and all(
            binary.functions.start_of(binary.address(offset)) is None
            for offset in (place.offset, place.offset - 1))

    def fetch(self, file: File, address: int) -> str | None:
        path, build_id = file
        if not (self.may_fetch and build_id):
            return None
        if file not in self.fetched:
            self.progress.step(f"Asking debuginfod for the symbols of {os.path.basename(path)}")
            self.fetched[file] = debuginfod.Symbols(build_id)
        return self.fetched[file].name(address)

    def name_stripped(self, file: File, pid: int, offset: int, is_return: bool) -> str:
        """FILE+START for a function, or FILE@OFFSET for code that no table describes."""
        name, binary = os.path.basename(file[0]), self.binary(file, pid)
        # A call that never returns can be its function's last instruction.
        inside = offset - is_return
        address = binary.address(inside) if binary else -1
        symbol = self.fetch(file, address) if binary else None
        if symbol:
            return symbol
        self.stripped.add(file[0])
        start = binary.functions.start_of(address) if binary else None
        return f"{name}@{offset:#x}" if start is None else f"{name}+{inside - address + start:#x}"

    def locate(self, frame: Frame, build_id: str, pid: int, is_return: bool) -> Location:
        named = frame.symbol != UNKNOWN
        if frame.is_marker:
            return Location(CUT, UNKNOWN)
        if is_kernel(frame):
            return Location(frame.symbol if named else KERNEL, KERNEL)
        if GENERATED_FILE.match(frame.file):
            return Location(frame.symbol if named else GENERATED, GENERATED)
        if not frame.file.startswith("/"):
            return Location(frame.name, frame.file)
        function = frame.symbol if named else self.name_stripped((frame.file, build_id), pid,
                                                                 frame.address, is_return)
        return Location(function, frame.file, build_id, frame.address)
