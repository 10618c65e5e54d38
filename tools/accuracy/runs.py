# SPDX-License-Identifier: GPL-2.0
"""One profile of one workload, as the host asks the guest for it."""

from collections.abc import Mapping
from typing import NamedTuple

from workloads import BY_NAME, Kind, Workload

# Deep enough for every workload. The limit has no effect on a shallow chain's budget.
MAX_FRAMES = 1024
# Their values tell which of the emulator's samples is which of perf's.
REGISTERS = ("ip", "ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
             *(f"r{number}" for number in range(8, 16)))
# Each round's samples fall elsewhere in a program that always does the same.
PERIOD_STEP = 10_007
MANY_PROCESSES_PERIOD = 1_000_003


class Method(NamedTuple):
    """@periods are the instructions between samples, by perf's call-graph mode. They are
    prime, so that no loop keeps step with them. @lbr is the module's parameter, and empty
    for a kernel without the module."""

    periods: Mapping[str, int]
    lbr: str = ""
    is_sparse: bool = False


# Mainline's ring has runs of its own: perf does not stitch a file that also holds DWARF.
METHODS = {
    "ours": Method({"fp": 50021}, "require"),
    "no-lbr": Method({"fp": 50021}, "off"),
    "sparse": Method({"fp": 4_000_037}, "require", is_sparse=True),
    "sparse-no-lbr": Method({"fp": 4_000_037}, "off", is_sparse=True),
    "others": Method({"fp": 200003, "dwarf": 400009}),
    "ring": Method({"lbr": 100003}),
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
    def method(self) -> Method:
        return METHODS[self.methods]

    @property
    def machine(self) -> tuple[str, ...]:
        """The guest's options. By the host's clock, a slow runtime would spend its time on
        timer ticks."""
        if self.workload.kind is Kind.RUNTIME:
            return "--smp=1", "--icount"
        return ("--smp=2",) if self.method.is_sparse else ("--smp=1",)

    def events(self, turn: int) -> list[str]:
        periods = ({"fp": MANY_PROCESSES_PERIOD} if self.workload.is_many else self.method.periods)
        return [f"cpu/instructions,name={mode},call-graph={mode},"
                f"period={period + turn * PERIOD_STEP}/u" for mode, period in periods.items()]


def runs_of(workload: Workload, methods: str, also_late: bool) -> list[Run]:
    """Those that make sense. What never ends by itself is only ever attached to."""
    if METHODS[methods].is_sparse:
        applies = workload.is_many or workload.kind is Kind.PLAIN
    else:
        applies = not workload.is_many
    if workload.kind in (Kind.SERVER, Kind.RUNTIME):
        return [Run(workload, True, methods)] * applies
    return [Run(workload, late, methods) for late in (False, True)[:1 + also_late]] * applies
