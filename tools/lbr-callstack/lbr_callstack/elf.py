# SPDX-License-Identifier: GPL-2.0
"""Where a file's functions begin and end, by its unwind table. Stripping leaves that."""

from __future__ import annotations

import bisect
import struct
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# The version and encodings with which every linker begins .eh_frame_hdr.
INDEX_HEADER = b"\x01\x1b\x03\x3b"
LARGEST_TABLE = 256 << 20


class Ranges:
    """Ranges of addresses that do not overlap."""

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        ordered = sorted(ranges)
        self.starts = array("Q", (start for start, _ in ordered))
        self.ends = array("Q", (end for _, end in ordered))

    def start_of(self, address: int) -> int | None:
        index = bisect.bisect_right(self.starts, address) - 1
        return self.starts[index] if index >= 0 and address < self.ends[index] else None


def build_id(segments: list[Any]) -> str:
    return next((note["n_desc"] for segment in segments if segment["p_type"] == "PT_NOTE"
                 for note in segment.iter_notes() if note["n_type"] == "NT_GNU_BUILD_ID"), "")


class Binary:
    def __init__(self, elf: Any, segments: list[Any]) -> None:
        self.loads = [(segment["p_offset"], segment["p_filesz"], segment["p_vaddr"])
                      for segment in segments if segment["p_type"] == "PT_LOAD"]
        self.functions = Ranges(self.read_functions(elf, segments))

    def address(self, offset: int) -> int:
        """Where the file's symbols and tables place the byte at @offset, or -1."""
        return next((address + offset - start for start, size, address in self.loads
                     if start <= offset < start + size), -1)

    def read(self, elf: Any, wanted: int, length: int) -> bytes:
        if length > LARGEST_TABLE:
            raise ValueError("the table is too large")
        [offset] = [start + wanted - address for start, size, address in self.loads
                    if address <= wanted < address + size]
        elf.stream.seek(offset)
        return bytes(elf.stream.read(length))

    def read_index(self, elf: Any, base: int) -> Iterator[tuple[int, int]]:
        """The linker's index spares pyelftools its slow parsing of the whole table."""
        [count] = struct.unpack("<I", self.read(elf, base + 8, 4))
        index = list(struct.iter_unpack("<ii", self.read(elf, base + 12, 8 * count)))
        first, last = min(entry for _, entry in index), max(entry for _, entry in index)
        table = self.read(elf, base + first, last - first + 16)
        for start, entry in index:
            distance, size = struct.unpack_from("<iI", table, entry - first + 8)
            # An FDE in another encoding would not repeat the start like this.
            if entry + 8 + distance == start:
                yield base + start, base + start + size

    def read_functions(self, elf: Any, segments: list[Any]) -> Iterable[tuple[int, int]]:
        for segment in segments:
            if (segment["p_type"] == "PT_GNU_EH_FRAME"
                    and self.read(elf, segment["p_vaddr"], 4) == INDEX_HEADER):
                return self.read_index(elf, segment["p_vaddr"])
        # A static program has no index.
        if not elf.get_section_by_name(".eh_frame"):
            return ()
        from elftools.dwarf.callframe import FDE
        return ((entry["initial_location"], entry["initial_location"] + entry["address_range"])
                for entry in elf.get_dwarf_info(False).EH_CFI_entries() if isinstance(entry, FDE))


def load(path: Path, wanted_id: str) -> Binary | None:
    """Nothing if the file is gone, another build, or damaged."""
    # Not at the top, so that packages.require() can first say that it is missing.
    from elftools.elf.elffile import ELFFile
    try:
        if not path.is_file():
            return None
        with open(path, "rb") as stream:
            elf: Any = ELFFile(stream)  # type: ignore[no-untyped-call]
            segments = list(elf.iter_segments())
            # perf pads a short ID with zeroes.
            if wanted_id and build_id(segments)[:40].ljust(40, "0") != wanted_id.ljust(40, "0"):
                return None
            return Binary(elf, segments)
    # Any user may run any file, and pyelftools raises errors of every type on a damaged one.
    except Exception:
        return None
