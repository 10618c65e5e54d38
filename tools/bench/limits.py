# SPDX-License-Identifier: GPL-2.0
"""The costs that the module must stay within, by section."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from results import BUILD, JOBS, LOOPS, PROGRAMS, RETURNS, THREADS, Results

# With -g, a task whose code has unwind tables is not tracked.
UNTRACKED_MODES = ("module", "module-a", "no-lbr")
UNTRACKED_SWITCH_INSTRUCTIONS = 100
SAMPLE_INSTRUCTIONS = 10_000
SAMPLE_OVER_FRAME_POINTERS = 2.5
LEGACY_LBR = ("haswell", "skylake")
# These guard what has been reached, with room for noise. The aims are 1.5, 3 and 3 times.
WARM_OVER_FRAME_POINTERS = {"tables": 1.6, "node": 3.5, "java": 3.5}
PYTHON_INSTRUCTIONS = 14_000
# So do these. The aim for both is 2.2 times.
SPARSE_OVER_FRAME_POINTERS = {"brief-script": 3, "script": 2.3}
NMI_OVER_FRAME_POINTERS = 2.5
SPARSE_SAMPLES = 500
TEN_TIMES_THE_WORKERS = 1.2
TASK_BYTES = 1024
ACCESSES_WITH_XSAVES = 20
BPFTRACE_STACKS = 5
# How much ten times the threads may add, for the noise of timers and hashing.
SAME = 1.1


@dataclass(frozen=True)
class Limit:
    name: str
    value: float
    bound: float
    is_floor: bool = False

    @property
    def holds(self) -> bool:
        return self.value >= self.bound if self.is_floor else self.value <= self.bound

    def __str__(self) -> str:
        return (f"{self.name}: {self.value:,.1f}, "
                f"at {'least' if self.is_floor else 'most'} {self.bound:,.1f}")


def _no_access(results: Results, mode: str, workload: str) -> Limit:
    run = results.runs[mode, workload]
    return Limit(f"{mode} {workload}: accesses in all", run.accesses + run.xstate, 0)


def _untracked(results: Results, mode: str, workload: str, base: str = "fp") -> Iterator[Limit]:
    yield _no_access(results, mode, workload)
    yield Limit(f"{mode} {workload}: instructions added to a switch",
                results.added(mode, workload, base), UNTRACKED_SWITCH_INSTRUCTIONS)


def _tracked(results: Results, cpu: str, workload: str) -> Iterator[Limit]:
    name = f"module-lbr {workload}"
    accesses = results.accesses("module-lbr", workload)
    if results.xstate("mainline", workload):
        yield Limit(f"{name}: XSAVES and XRSTORS a switch",
                    round(results.xstate("module-lbr", workload), 1), 2)
        yield Limit(f"{name}: accesses a switch", accesses, ACCESSES_WITH_XSAVES)
    else:
        share = 1 / 3 if workload not in RETURNS else 1 / 2 if cpu == "skylake" else 0.99
        yield Limit(f"{name}: accesses a switch", accesses,
                    share * results.accesses("mainline", workload))
    yield Limit(f"{name}: instructions added to a switch",
                results.added("module-lbr", workload), results.added("mainline", workload))


def switches(results: Results, cpu: str) -> Iterator[Limit]:
    for workload in (*LOOPS, *RETURNS):
        yield _no_access(results, "idle", workload)
        for mode in UNTRACKED_MODES:
            yield from _untracked(results, mode, workload)
        yield from _tracked(results, cpu, workload)
    yield _no_access(results, "module-sampled", "return-12")
    for mode in (*UNTRACKED_MODES, "module-lbr"):
        yield _no_access(results, mode, "syscall")


def samples(results: Results, cpu: str) -> Iterator[Limit]:
    for mode in ("module", "no-lbr"):
        cost = results.per_sample(mode, *PROGRAMS)
        yield Limit(f"{mode}: instructions a sample, beside frame pointers", cost,
                    SAMPLE_OVER_FRAME_POINTERS * results.per_sample("fp", *PROGRAMS))
        # Mainline reads Architectural LBR in fewer instructions than any whole chain takes.
        if cpu in LEGACY_LBR:
            yield Limit(f"{mode}: instructions a sample, beside mainline's LBR", cost,
                        results.per_sample("mainline", *PROGRAMS))
    yield Limit("module-lbr: instructions added to a sample",
                results.per_sample("module-lbr", *PROGRAMS) - results.per_sample("fp", *PROGRAMS),
                SAMPLE_INSTRUCTIONS)
    for mode in ("module", "module-lbr", "no-lbr"):
        yield Limit(f"{mode}: bytes a sample", results.bytes_per_sample(mode, *PROGRAMS),
                    results.bytes_per_sample("dwarf", *PROGRAMS) / 15)


def warm(results: Results, cpu: str) -> Iterator[Limit]:
    for mode in ("module", "no-lbr"):
        for name, factor in WARM_OVER_FRAME_POINTERS.items():
            yield Limit(f"{mode} {name}: instructions a warm sample",
                        results.instructions(mode, name), factor * results.instructions("fp", name))
        yield Limit(f"{mode} python: instructions a warm sample",
                    results.instructions(mode, "python"), PYTHON_INSTRUCTIONS)


def _were_counted(results: Results, mode: str, jobs: Sequence[str]) -> Iterator[Limit]:
    runs = [results.runs[mode, job] for job in jobs]
    yield Limit(f"{mode}: samples of the shortest job", min(run.samples for run in runs),
                SPARSE_SAMPLES, is_floor=True)
    yield Limit(f"{mode}: instructions counted in workers", min(run.in_workers for run in runs),
                1, is_floor=True)


def processes(results: Results, cpu: str) -> Iterator[Limit]:
    cost = results.per_sparse_sample
    for mode in ("module-a", "no-lbr-a"):
        yield from _were_counted(results, mode, JOBS)
        for job, factor in SPARSE_OVER_FRAME_POINTERS.items():
            yield Limit(f"{mode} {job}: instructions a sample of short processes",
                        cost(mode, job), factor * cost("fp-a", job))
        yield Limit(f"{mode} tools: instructions an NMI", results.instructions(mode, "tools"),
                    NMI_OVER_FRAME_POINTERS * results.instructions("fp-a", "tools"))
        yield Limit(f"{mode}: instructions a sample with ten times the workers",
                    cost(mode, "workers-100"), TEN_TIMES_THE_WORKERS * cost(mode, "workers-10"))


def build(results: Results, cpu: str) -> Iterator[Limit]:
    for mode in ("module-a", "no-lbr-a"):
        yield from _were_counted(results, mode, BUILD)


def threads(results: Results, cpu: str) -> Iterator[Limit]:
    for workload in THREADS:
        yield from _untracked(results, "module", workload)
        yield from _untracked(results, "no-lbr", workload)
        yield from _tracked(results, cpu, workload)
    # Both spin for as many samples. perf's own count includes those of starting the threads.
    yield Limit("ten times the threads: instructions added to a spin",
                results.added("module", "spin-1000", base="none"),
                SAME * results.added("module", "spin-100", base="none"))
    for name, measure in (("accesses", results.accesses), ("instructions", results.instructions)):
        yield Limit(f"ten times the tracked threads: {name} a switch",
                    round(measure("module-lbr", "threads-1000"), 1),
                    SAME * round(measure("module-lbr", "threads-100"), 1))


def bystanders(results: Results, cpu: str) -> Iterator[Limit]:
    yield from _untracked(results, "outside-cgroup", "loop-12", "fp-cgroup")
    yield Limit("chains that the module made for bpftrace",
                results.runs["bpftrace", "loop-12"].samples, BPFTRACE_STACKS, is_floor=True)
    yield _no_access(results, "bpftrace", "loop-12")
    yield _no_access(results, "after-bpftrace", "loop-12")


def memory(results: Results, cpu: str) -> Iterator[Limit]:
    yield Limit("bytes a tracked task", results.bytes_per_task(), TASK_BYTES)
