# SPDX-License-Identifier: GPL-2.0
"""One section's measurements, and the figures that derive from them."""

from dataclasses import dataclass

LOOPS = ("loop-2", "loop-12", "loop-40")
RETURNS = ("return-2", "return-12", "return-40")
THREADS = ("threads-100", "threads-1000")
PROGRAMS = ("sqlite3", "python3", "xz")
WARM = ("tables", "python", "node", "java")
JOBS = ("brief-script", "script", "tools", "workers-10", "workers-100")
BUILD = ("build",)

# The task table has 8-byte buckets, and shrinks below 30% full.
TABLE_BYTES_PER_TASK = 27


@dataclass(frozen=True)
class Run:
    units: int
    accesses: int
    xstate: int
    instructions: int
    samples: int = 0
    size: int = 0
    in_workers: int = 0


class Results:
    """What guest.sh printed."""

    def __init__(self, text: str) -> None:
        self.runs = {(mode, workload): Run(*map(int, counts))
                     for mode, workload, *counts in map(str.split, text.splitlines())}

    def accesses(self, mode: str, workload: str) -> float:
        run = self.runs[mode, workload]
        return run.accesses / run.units

    def xstate(self, mode: str, workload: str) -> float:
        run = self.runs[mode, workload]
        return run.xstate / run.units

    def instructions(self, mode: str, workload: str) -> float:
        run = self.runs[mode, workload]
        return run.instructions / run.units

    def added(self, mode: str, workload: str, base: str = "fp") -> float:
        """Instructions per unit beyond @base. Every perf event pays what "fp" does."""
        base = "fp-a" if base == "fp" and mode.endswith("-a") else base
        return self.instructions(mode, workload) - self.instructions(base, workload)

    def per_sample(self, mode: str, *workloads: str) -> float:
        """All instructions that profiling added to the machine, perf's own too."""
        added = sum(self.runs[mode, name].instructions - self.runs["none", name].instructions
                    for name in workloads)
        return added / sum(self.runs[mode, name].samples for name in workloads)

    def in_workers(self, mode: str, job: str) -> float:
        """Instructions a sample, beyond what the kernel's workers do without the module."""
        run = self.runs[mode, job]
        return max(run.in_workers - self.runs["fp-a", job].in_workers, 0) / run.samples

    def per_sparse_sample(self, mode: str, job: str) -> float:
        """The instructions of its NMI, and its share of the workers'."""
        return self.instructions(mode, job) + self.in_workers(mode, job)

    def accesses_per_sample(self, mode: str, *workloads: str) -> float:
        runs = [self.runs[mode, name] for name in workloads]
        return sum(run.accesses for run in runs) / sum(run.samples for run in runs)

    def bytes_per_sample(self, mode: str, *workloads: str) -> float:
        runs = [self.runs[mode, name] for name in workloads]
        return sum(run.size for run in runs) / sum(run.samples for run in runs)

    def bytes_per_task(self) -> float:
        slab = self.runs["module", "memory"]
        return slab.size / slab.units + TABLE_BYTES_PER_TASK
