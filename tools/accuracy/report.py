# SPDX-License-Identifier: GPL-2.0
"""Tables of verdicts, and the chains behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

import profiles
from measurement import Chain
from verdicts import Tally, Verdict
from workloads import Workload

OTHERS = ("fp", "lbr", "stitched", "dwarf")
CONTEXT = 2  # frames that are shown around the first difference


class Results:
    """Tallies by workload, by method, and by whether perf attached late."""

    def __init__(self, chains: Iterable[Chain]) -> None:
        self._tallies: dict[tuple[Workload, str, bool], Tally] = defaultdict(Tally)
        for chain in chains:
            self._tallies[chain.run.workload, chain.method, chain.run.late][chain.verdict] += 1

    def of(self, workloads: Iterable[Workload], method: str, *late: bool) -> Tally:
        total = Tally()
        for workload in workloads:
            for when in late or (False, True):
                total.update(self._tallies[workload, method, when])
        return total


def _ours(tally: Tally) -> str:
    if not tally.judged:
        return " " * 31
    return (f"{tally.judged:8}{tally[Verdict.UNJUDGED]:6}{tally.percent(Verdict.EXACT):9.2f}"
            f"{tally.percent(Verdict.FALSE):8.3f}")


def _other(tally: Tally) -> str:
    if not tally.judged:
        return ""
    return f"{tally.percent(Verdict.EXACT):9.1f}{tally.percent(Verdict.FALSE):6.1f}"


def print_table(results: Results, rows: Sequence[tuple[str, Sequence[Workload]]]) -> None:
    everything = [workload for _, workloads in rows for workload in workloads]
    others = [method for method in OTHERS if results.of(everything, method).judged]
    print(f"{'':22}{'ours, from the start':>31}{'ours, attached late':>31}"
          + "".join(f"{method:>15}" for method in others))
    print(" " * 22 + "  judged   not  exact %  false%" * 2 + "    exact false" * len(others))
    for title, workloads in rows:
        print(f"{title:22}"
              + "".join(_ours(results.of(workloads, "ours", late)) for late in (False, True))
              + "".join(_other(results.of(workloads, method)) for method in others))


def _place(address: int | None, mappings: Sequence[profiles.Mapping]) -> str:
    if address is None:
        return "-"
    for start, size, offset, path in mappings:
        if 0 <= address - start < size:
            return f"{Path(path).name}+{address - start + offset:#x}"
    return f"{address:#x}"


def print_failures(directory: Path, chains: Iterable[Chain], limit: int) -> None:
    """Group our wrong chains by their last true frame, and show one of each group."""
    counts: Counter[tuple[str, str]] = Counter()
    examples = {}
    mappings = {}
    for chain in chains:
        if chain.method != "ours" or not chain.truth or chain.verdict not in (Verdict.FALSE,
                                                                              Verdict.CUT):
            continue
        if chain.run not in mappings:
            mappings[chain.run] = profiles.mappings(directory / f"{chain.run}.txt")
        frames = [(_place(ours, mappings[chain.run]), _place(true, mappings[chain.run]))
                  for ours, true in zip_longest([chain.ip, *chain.callers],
                                                [chain.ip, *chain.truth.returns])]
        depth = next(n for n, (ours, true) in enumerate(frames) if ours != true)
        group = (chain.verdict.value, f"{chain.run} after {frames[depth - 1][0]} {chain.end}")
        counts[group] += 1
        examples[group] = "".join(
            f"\n{n:8}  {ours:44} {true}" for n, (ours, true) in enumerate(frames)
            if abs(n - depth) <= CONTEXT) + f"\n          (sample {chain.truth.number})"

    for verdict in (Verdict.FALSE, Verdict.CUT):
        for group in [group for group, _ in counts.most_common()
                      if group[0] == verdict.value][:limit]:
            print(f"\n{counts[group]} {' in '.join(group)}; ours, then the truth:{examples[group]}")
