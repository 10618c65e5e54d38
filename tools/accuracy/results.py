# SPDX-License-Identifier: GPL-2.0
"""Tallies of chains, which accumulate in a directory: a file for each run."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from measurement import Chain
from runs import Run
from verdicts import AGREES, Tally, agrees
from workloads import Workload


class Results:
    """By run, and by the method that made the chain."""

    def __init__(self, runs: Iterable[Run] = (), chains: Iterable[Chain] = ()) -> None:
        """A run that made no chain is there too, so that its checks fail."""
        self.runs: dict[Run, dict[str, Tally]] = {run: defaultdict(Tally) for run in runs}
        for chain in chains:
            self.runs[chain.run][chain.method].update(
                [*chain.findings, *[AGREES] * agrees(chain.callers, chain.truth)])

    @classmethod
    def load(cls, directory: Path, runs: Iterable[Run]) -> "Results":
        results = cls(run for run in runs if (directory / f"{run}.json").exists())
        for run, tallies in results.runs.items():
            for method, counts in json.loads((directory / f"{run}.json").read_text()).items():
                tallies[method].update(counts)
        return results

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        for run, tallies in self.runs.items():
            (directory / f"{run}.json").write_text(json.dumps(tallies))

    def of(self, workloads: Iterable[Workload], method: str, *late: bool) -> Tally:
        total = Tally()
        chosen = set(workloads)
        for run, tallies in self.runs.items():
            if run.workload in chosen and (not late or run.late in late):
                total.update(tallies.get(method, {}))
        return total
