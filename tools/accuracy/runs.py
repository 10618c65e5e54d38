# SPDX-License-Identifier: GPL-2.0
"""One profile of one workload, as the host asks the guest for it."""

from typing import NamedTuple

from workloads import BY_NAME, Workload

MAX_FRAMES = 1024
# Their values tell which of the emulator's samples is which of perf's.
REGISTERS = ("ip", "ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
             *(f"r{number}" for number in range(8, 16)))

# Instructions between samples, by perf's call-graph mode. They are prime, so
# that no loop keeps step with them. Only "ours" runs with the module. The
# ring has runs of its own: perf does not stitch a file that also holds DWARF.
PERIODS = {
    "ours": {"fp": 50021},
    "others": {"fp": 200003, "dwarf": 400009},
    "ring": {"lbr": 100003},
}


class Run(NamedTuple):
    workload: Workload
    late: bool
    methods: str

    @classmethod
    def parse(cls, text: str) -> "Run":
        name, when, methods = text.split(".")
        return cls(BY_NAME[name], when == "late", methods)

    def __str__(self) -> str:
        return f"{self.workload.name}.{'late' if self.late else 'start'}.{self.methods}"

    @property
    def events(self) -> list[str]:
        return [f"cpu/instructions,name={mode},call-graph={mode},period={period}/u"
                for mode, period in PERIODS[self.methods].items()]
