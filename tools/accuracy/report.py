# SPDX-License-Identifier: GPL-2.0
"""Tables of verdicts, and the chains behind them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import profiles
from measurement import Chain
from results import Results
from verdicts import Flaw, Rest, Tally, Verdict, true_length
from workloads import HALVES, Kind, Workload

DENSE = {"ours": "with the ring", "no-lbr": "without the ring"}
SPARSE = {"sparse": "with the ring", "sparse-no-lbr": "without the ring"}
OTHERS = ("fp", "lbr", "stitched", "dwarf")
HEADINGS = "  judged   not  exact%  false%  < fp%  root%  rest% false%"
CONTEXT = 2  # frames that are shown around the first difference


def _rows() -> Iterator[tuple[str, Sequence[Workload]]]:
    for title, half in HALVES.items():
        plain = [workload for workload in half if workload.kind is Kind.PLAIN]
        yield from ((workload.name, [workload]) for workload in plain)
        yield f"all {title} programs", plain
        yield from ((workload.name, [workload]) for workload in half if workload not in plain)


def _ours(tally: Tally) -> str:
    if not tally.samples:
        return " " * len(HEADINGS)
    return (f"{tally.judged:8}{tally[Verdict.UNJUDGED]:6}{tally.percent(Verdict.EXACT):8.2f}"
            f"{tally.percent(Verdict.FALSE):8.3f}{tally.percent(Flaw.SHORTER):7.2f}"
            f"{tally.percent(Flaw.CUT_AT_ROOT):7.2f}"
            f"{tally.percent(Rest.TRUE) + tally.percent(Rest.FALSE):7.2f}"
            f"{tally.percent(Rest.FALSE):7.2f}")


def _other(tally: Tally) -> str:
    if not tally.samples:
        return " " * 15
    return f"{tally.percent(Verdict.EXACT):9.1f}{tally.percent(Verdict.FALSE):6.1f}"


def _print_table(title: str, top: str, headings: str, cells: Mapping[str, str]) -> None:
    if any(text.strip() for text in cells.values()):
        print(f"#\n# {title:22}{top}\n# {'':22}{headings}")
    for row, text in cells.items():
        if text.strip():
            print(f"# {row:22}{text.rstrip()}")


def print_tables(results: Results) -> None:
    """The last four columns are chains that are shorter than by frame pointers, are cut at
    their root, go on after the marker, and have a false frame there."""
    for title, columns, late in (("Dense, from the start", DENSE, [False]),
                                 ("Dense, attached late", DENSE, [True]), ("Sparse", SPARSE, [])):
        _print_table(title, "".join(f"{name:>{len(HEADINGS)}}" for name in columns.values()),
                     HEADINGS * len(columns),
                     {row: "".join(_ours(results.of(workloads, method, *late))
                                   for method in columns) for row, workloads in _rows()})
    _print_table("Other methods", "".join(f"{method:>15}" for method in OTHERS),
                 "    exact false" * len(OTHERS),
                 {row: "".join(_other(results.of(workloads, method)) for method in OTHERS)
                  for row, workloads in _rows()})


def _place(address: int | None, mappings: Sequence[profiles.Mapping]) -> str:
    if address is None:
        return "-"
    for start, size, offset, path in mappings:
        if 0 <= address - start < size:
            return f"{Path(path).name}+{address - start + offset:#x}"
    return f"{address:#x}"


def print_failures(chains: Iterable[Chain], limit: int) -> None:
    """Group wrong chains by their last true frame, and show one of each group."""
    counts: Counter[tuple[str, str]] = Counter()
    examples = {}
    mappings = {}
    for chain in chains if limit else ():
        if not chain.truth or chain.findings in ([Verdict.EXACT], [Verdict.UNJUDGED]):
            continue
        if chain.profile not in mappings:
            mappings[chain.profile] = profiles.mappings(chain.profile)
        depth = 1 + true_length(chain.callers, chain.truth)
        frames = {n: [_place(address, mappings[chain.profile]) for address in pair]
                  for n, pair in enumerate(zip_longest([chain.ip, *chain.callers],
                                                       [chain.ip, *chain.truth.returns]))
                  if abs(n - depth) <= CONTEXT}
        group = (", ".join(chain.findings),
                 f"{chain.run} {chain.method} after {frames[depth - 1][0]} {chain.end}")
        counts[group] += 1
        examples[group] = "".join(f"\n{n:8}  {ours:44} {true}" for n, (ours, true) in frames.items()
                                  ) + f"\n          (sample {chain.truth.number})"

    for findings in sorted({findings for findings, _ in counts}, reverse=True):
        for group in [group for group, _ in counts.most_common() if group[0] == findings][:limit]:
            print(f"\n{counts[group]} {' in '.join(group)}; it, then the truth:{examples[group]}")
