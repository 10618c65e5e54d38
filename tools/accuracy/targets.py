# SPDX-License-Identifier: GPL-2.0
"""What the module must reach. Each check is whether it holds, and a line about it."""

from collections.abc import Iterator, Sequence

from report import Results
from verdicts import Tally, Verdict
from workloads import Kind, Workload

EXACT_TOGETHER = 99
EXACT_EACH = 95
FALSE_AT_MOST = 0.02
# Below these the comparison itself is broken.
SAMPLES_AT_LEAST = 500
UNJUDGED_AT_MOST = 0.05

Check = tuple[bool, str]


def _describe(tally: Tally) -> str:
    return (f"{tally.percent(Verdict.EXACT):.2f}% exact, {tally.percent(Verdict.FALSE):.3f}% false "
            f"({tally[Verdict.FALSE]} of {tally.judged})")


def _is_sound(tally: Tally) -> bool:
    return (tally.judged >= SAMPLES_AT_LEAST
            and tally[Verdict.UNJUDGED] <= UNJUDGED_AT_MOST * tally.total())


def reaches(title: str, tally: Tally, exact: float, false: float = 100) -> Check:
    return (_is_sound(tally) and tally.percent(Verdict.EXACT) >= exact
            and tally.percent(Verdict.FALSE) <= false, f"{title}: {_describe(tally)}")


def _counting_unjudged(tally: Tally, verdict: Verdict) -> Tally:
    counted = Tally(tally)
    counted[verdict] += counted.pop(Verdict.UNJUDGED, 0)
    return counted


def beats_frame_pointers(results: Results, workload: Workload) -> Check:
    """A JIT leaves many samples unjudged. Ours all count as false, and theirs as exact."""
    ours, theirs = (results.of([workload], method, False) for method in ("ours", "fp"))
    worst, best = _counting_unjudged(ours, Verdict.FALSE), _counting_unjudged(theirs, Verdict.EXACT)
    return (_is_sound(worst) and worst.percent(Verdict.EXACT) > best.percent(Verdict.EXACT)
            and worst.percent(Verdict.FALSE) < best.percent(Verdict.FALSE),
            f"{workload.name}: {_describe(ours)}; frame pointers {_describe(theirs)}")


def checks(results: Results, title: str, workloads: Sequence[Workload]) -> Iterator[Check]:
    plain = [workload for workload in workloads if workload.kind is Kind.PLAIN]
    if plain:
        yield reaches(f"{title} programs together", results.of(plain, "ours", False),
                      EXACT_TOGETHER, FALSE_AT_MOST)
    for workload in workloads:
        if workload.kind in (Kind.GO, Kind.JIT):
            yield beats_frame_pointers(results, workload)
            continue
        if workload.kind is Kind.PLAIN:
            yield reaches(workload.name, results.of([workload], "ours", False), EXACT_EACH)
        yield reaches(f"{workload.name}, attached late", results.of([workload], "ours", True),
                      EXACT_EACH, FALSE_AT_MOST)
