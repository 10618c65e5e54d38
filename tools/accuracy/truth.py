# SPDX-License-Identifier: GPL-2.0
"""Read the emulator's samples, as tools/lab/qemu/lab-pmu/truth-format.h lays them out."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

HEADER = struct.Struct("2Q")
SAMPLE = 0
REGISTER_WORDS = 17
FRAMES_AT = REGISTER_WORDS + 2 + 2 * 32

Registers = tuple[int, ...]


class Truth(NamedTuple):
    """@number is its place in the file. The sequences have an item for each frame."""

    number: int
    first_sp: int
    is_certain: bool
    calls: Sequence[int]
    returns: Sequence[int]
    changes_stack: Sequence[int]


def read(path: Path) -> dict[Registers, Truth]:
    truths: dict[Registers, Truth] = {}
    number = 0
    with open(path, "rb") as file:
        while header := file.read(HEADER.size):
            kind, size = HEADER.unpack(header)
            if kind != SAMPLE:
                file.seek(size, os.SEEK_CUR)
                continue
            words = memoryview(file.read(size)).cast("Q")
            first_sp, is_certain = words[REGISTER_WORDS:REGISTER_WORDS + 2]
            truth = Truth(number, first_sp, bool(is_certain),
                          *(words[FRAMES_AT + field::3] for field in range(3)))
            registers = tuple(words[:REGISTER_WORDS])
            # The same registers under other callers: perf's samples cannot be told apart.
            earlier = truths.setdefault(registers, truth)
            if earlier.returns != truth.returns:
                truths[registers] = earlier._replace(is_certain=False)
            number += 1
    return truths
