# SPDX-License-Identifier: GPL-2.0
"""What the module must reach, and what the truth must agree with."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from results import Results
from runs import Run
from verdicts import AGREES, Flaw, Tally, Verdict
from workloads import HALVES, Kind, Workload


class Target(NamedTuple):
    """Percentages of the judged samples: exact at least, and false at most."""

    exact: float
    false: float


DENSE_TOGETHER = Target(99.94, 0.01)
SPARSE = Target(99.9, 0.01)
EACH = Target(99.4, 0.02)
NO_TABLES_NO_RING = Target(98, 0.02)
RUNTIME_FALSE = 0.05
# The exact chains of each runtime, with the ring and without it.
RUNTIMES = {
    "java": (98, 90),
    "java-fp": (99.5, 95),
    "java-virtual": (99.5, 90),
    "node": (99.7, 95),
    "go": (99.7, 95),
    **dict.fromkeys(("luajit", "pypy", "sbcl", "ocaml", "erlang", "boost"), (95, 90)),
    **dict.fromkeys(("php-jit", "mono", "pcre2"), (95, 0)),
    "unseen": (0, 0),
}
GO_FALSE = 0.01
FLAWED_AT_MOST = 0.1
# Below these the comparison itself is broken.
SAMPLES_AT_LEAST = 500
UNJUDGED_AT_MOST = 0.05

Check = tuple[str, bool]


def reaches(title: str, tally: Tally, target: Target) -> Check:
    return (f"{title}: {tally.percent(Verdict.EXACT):.2f}% exact (at least {target.exact}), "
            f"{tally.percent(Verdict.FALSE):.3f}% false (at most {target.false}); "
            f"{tally.judged} of {tally.samples} judged",
            tally.judged >= SAMPLES_AT_LEAST
            and tally[Verdict.UNJUDGED] <= UNJUDGED_AT_MOST * tally.samples
            and tally.percent(Verdict.EXACT) >= target.exact
            and tally.percent(Verdict.FALSE) <= target.false)


def has_no_flaws(title: str, tally: Tally) -> Check:
    return (f"{title}: " + ", ".join(f"{tally.percent(flaw):.2f}% {flaw}" for flaw in Flaw),
            all(tally.percent(flaw) < FLAWED_AT_MOST for flaw in Flaw))


def target_of(run: Run) -> Target:
    has_ring = run.method.lbr != "off"
    if run.workload.runtime:
        return Target(RUNTIMES[run.workload.runtime][not has_ring],
                      GO_FALSE if run.workload.runtime == "go" else RUNTIME_FALSE)
    if run.method.is_sparse:
        return SPARSE
    return EACH if has_ring or run.workload.has_tables else NO_TABLES_NO_RING


def _group_checks(results: Results, title: str, workloads: Sequence[Workload], run: Run,
                  target: Target) -> Iterator[Check]:
    title += f", {run.methods}{', attached late' * run.late}"
    tally = results.of(workloads, run.methods, run.late)
    yield reaches(title, tally, target)
    yield has_no_flaws(title, tally)


def _together(results: Results) -> Iterator[Check]:
    for title, half in HALVES.items():
        runs = [run for run in results.runs
                if run.method.lbr and run.workload in half and run.workload.kind is Kind.PLAIN]
        for run in {(run.methods, run.late): run for run in runs}.values():
            if run.method.is_sparse:
                yield from _group_checks(results, f"{title} programs",
                                         [run.workload for run in runs], run, SPARSE)
            else:
                yield from _group_checks(results, f"{title} programs", [
                    each.workload for each in runs
                    if each.workload.has_tables or run.methods == "ours"], run, DENSE_TOGETHER)


def agrees_with_truth(results: Results, workload: Workload) -> Check:
    """A method that owes nothing to the emulator, where the workload makes it reliable."""
    assert workload.witness
    method, percent = workload.witness
    tally = results.of([workload], method)
    return (f"the truth of {workload.name}: {method} gives the same for "
            f"{tally.percent(AGREES):.1f}% (at least {percent}) of {tally.judged}",
            tally[Verdict.UNJUDGED] <= UNJUDGED_AT_MOST * tally.samples
            and tally.percent(AGREES) >= percent)


def checks(results: Results) -> Iterator[Check]:
    yield from _together(results)
    for run in results.runs:
        workload = run.workload
        if run.methods == "others" and workload.witness:
            yield agrees_with_truth(results, workload)
        # One program has too few sparse samples to be judged alone.
        elif run.method.lbr and (workload.is_many or not run.method.is_sparse):
            yield from _group_checks(results, workload.name, [workload], run, target_of(run))
