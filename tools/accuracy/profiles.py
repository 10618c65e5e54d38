# SPDX-License-Identifier: GPL-2.0
"""What perf reports of a run."""

import re
from pathlib import Path
from typing import NamedTuple

from runs import MAX_FRAMES, REGISTERS
from truth import Registers

# Turn the rounds of each run that is named into NAME.txt, and NAME.stitched if mainline's
# LBR is in them. perf finds the programs where the guest had them.
CONVERT = f"""
    cd /mnt
    ln -s /mnt/inputs /tmp/inputs
    script() {{
        perf script --no-inline --max-stack={MAX_FRAMES} --fields=pid,event,ip,uregs "$@" \\
            2>/tmp/errors || {{ cat /tmp/errors >&2; exit 1; }}
    }}
    for run; do
        touch "$run.txt" "$run.stitched"
        for data in "$run".*.data; do
            [ -e "$data" ] || continue
            script --input="$data" --show-mmap-events >>"$run.txt"
            case $run in *.ring) script --input="$data" --stitch-lbr >>"$run.stitched" ;; esac
            rm "$data"
        done
    done
"""

SAMPLE = re.compile(r"^ *(\d+) +(\w+): *\n((?:\t.*\n)*) ABI:\d(.*)", re.MULTILINE)
MAPPING = re.compile(r"MMAP2 .*\[(\w+)\((\w+)\) @ (\w+) .*\]: r.x. "
                     r"(/usr/.*|/tmp/inputs/.*|\[vdso])")


class Sample(NamedTuple):
    """@callers leaves out the sampled address."""

    pid: int
    method: str
    registers: Registers
    callers: list[int]


class Mapping(NamedTuple):
    start: int
    size: int
    offset: int
    path: str


def samples(path: Path) -> list[Sample]:
    found = []
    for pid, method, chain, text in SAMPLE.findall(path.read_text()):
        values = dict(pair.split(":") for pair in text.lower().split())
        found.append(Sample(int(pid), method, tuple(int(values[name], 16) for name in REGISTERS),
                            [int(address, 16) for address in chain.split()[1:]]))
    return found


def mappings(path: Path) -> list[Mapping]:
    """The vDSO and the files that are mapped as code, the latest first."""
    return [Mapping(int(start, 0), int(size, 0), int(offset, 0), name)
            for start, size, offset, name in reversed(MAPPING.findall(path.read_text()))]
