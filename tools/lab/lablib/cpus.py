# SPDX-License-Identifier: GPL-2.0
"""The CPUs that the model offers, and its switches."""

from collections.abc import Sequence

NAMES = ("haswell", "skylake", "goldmont", "sapphirerapids", "alderlake",
         "none")


def qemu_arguments(cpu: str, model: Sequence[str], smp: int) -> list[str]:
    return ["-cpu", "Haswell-noTSX", "-smp", str(smp)]
