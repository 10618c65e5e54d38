# SPDX-License-Identifier: GPL-2.0
"""The costs that the module must stay within."""

from collections.abc import Iterator
from dataclasses import dataclass

from results import LOOPS, MODULE_MODES, PROGRAMS, RETURNS, THREADS, Results

SAMPLE_INSTRUCTIONS = 10_000
TASK_BYTES = 1024
ACCESSES_WITH_XSAVES = 20
# How much ten times the threads may add, for the noise of timers and hashing.
SAME = 1.1


@dataclass(frozen=True)
class Limit:
    name: str
    value: float
    most: float

    @property
    def holds(self) -> bool:
        return self.value <= self.most


def _register_limits(results: Results, cpu: str, mode: str) -> Iterator[Limit]:
    xsaves = results.xstate("mainline", LOOPS[0]) > 0
    for workload in (*LOOPS, *RETURNS):
        name = f"{mode} {workload}"
        accesses = results.accesses(mode, workload)
        if xsaves:
            yield Limit(f"{name}: XSAVES and XRSTORS a switch",
                        round(results.xstate(mode, workload), 1), 2)
            yield Limit(f"{name}: accesses a switch", accesses, ACCESSES_WITH_XSAVES)
        else:
            share = 1 / 3 if workload in LOOPS else 1 / 2 if cpu == "skylake" else 0.99
            yield Limit(f"{name}: accesses a switch", accesses,
                        share * results.accesses("mainline", workload))
    yield Limit(f"{mode}: accesses a system call",
                results.accesses(mode, "syscall") + results.xstate(mode, "syscall"), 0)


def _switch_limits(results: Results, cpu: str) -> Iterator[Limit]:
    for mode in MODULE_MODES:
        yield from _register_limits(results, cpu, mode)
        for workload in (*LOOPS, *RETURNS):
            yield Limit(f"{mode} {workload}: instructions added to a switch",
                        results.added(mode, workload), results.added("mainline", workload))
    yield Limit("switch on, nothing profiled: accesses",
                sum(run.accesses + run.xstate
                    for (mode, _), run in results.runs.items() if mode == "idle"), 0)


def _thread_limits(results: Results) -> Iterator[Limit]:
    for workload in THREADS:
        yield Limit(f"module {workload}: instructions added to a switch",
                    results.added("module", workload), results.added("mainline", workload))
    yield Limit("ten times the threads: instructions a sample",
                results.per_sample("module", "spin-1000"),
                SAME * results.per_sample("module", "spin-100"))
    for name, measure in (("accesses", results.accesses), ("instructions", results.instructions)):
        yield Limit(f"ten times the threads: {name} a switch",
                    round(measure("module", "threads-1000"), 1),
                    SAME * round(measure("module", "threads-100"), 1))


def _sample_limits(results: Results) -> Iterator[Limit]:
    for mode in MODULE_MODES:
        yield Limit(f"{mode}: instructions added to a sample",
                    results.per_sample(mode, *PROGRAMS) - results.per_sample("fp", *PROGRAMS),
                    SAMPLE_INSTRUCTIONS)
        yield Limit(f"{mode}: bytes a sample", results.bytes_per_sample(mode, *PROGRAMS),
                    results.bytes_per_sample("dwarf", *PROGRAMS) / 15)


def limits(results: Results, cpu: str) -> Iterator[Limit]:
    """Those of the sections that ran."""
    if results.has("module", LOOPS[0]):
        yield from _switch_limits(results, cpu)
    if results.has("module", PROGRAMS[0]):
        yield from _sample_limits(results)
    if results.has("module", "spin-100"):
        yield from _thread_limits(results)
    if results.has("after-bpftrace", "loop-12"):
        run = results.runs["after-bpftrace", "loop-12"]
        yield Limit("ten seconds after bpftrace: accesses", run.accesses + run.xstate, 0)
    if results.has("module", "memory"):
        yield Limit("bytes a tracked task", results.bytes_per_task(), TASK_BYTES)
