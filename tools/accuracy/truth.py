# SPDX-License-Identifier: GPL-2.0
"""Read the emulator's samples, as tools/lab/qemu/lab-pmu/truth-format.h lays them out."""

import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

HEADER = struct.Struct("2Q")
FACTS = struct.Struct("QIHH")
SAMPLE = 0
REGISTER_WORDS = 17
FRAMES_AT = REGISTER_WORDS + 2 + 2 * 32

Registers = tuple[int, ...]


class Truth(NamedTuple):
    """@number is its place in the file. The sequences have an item for each frame."""

    number: int
    first_sp: int
    is_certain: bool
    by_frame_pointer: int
    is_planted: bool
    calls: Sequence[int]
    returns: Sequence[int]
    changes_stack: Sequence[int]

    @property
    def called(self) -> int:
        """The frames without one that a stack's maker planted as its end."""
        return len(self.returns) - self.is_planted


def _read(path: Path) -> dict[Registers, list[Truth]]:
    truths: dict[Registers, list[Truth]] = defaultdict(list)
    number = 0
    with open(path, "rb") as file:
        while header := file.read(HEADER.size):
            kind, size = HEADER.unpack(header)
            if kind != SAMPLE:
                file.seek(size, os.SEEK_CUR)
                continue
            words = memoryview(file.read(size)).cast("Q")
            first_sp, is_certain, walked, is_planted = FACTS.unpack_from(words[REGISTER_WORDS:])
            truths[tuple(words[:REGISTER_WORDS])].append(Truth(
                number, first_sp, bool(is_certain), walked, bool(is_planted),
                *(words[FRAMES_AT + field::3] for field in range(3))))
            number += 1
    return truths


def pair(path: Path, samples: Sequence[Registers]) -> Iterator[Truth | None]:
    """The truth of each of perf's @samples. Those with the same registers pair off in order."""
    truths = _read(path)
    left = Counter(samples)
    for registers in samples:
        alike = truths[registers]
        if len(alike) == left[registers]:
            left[registers] -= 1
            yield alike.pop(0)
        else:
            yield alike[0] if len({tuple(truth.returns) for truth in alike}) == 1 else None
