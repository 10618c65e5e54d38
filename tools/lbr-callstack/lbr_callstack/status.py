# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack status: one report, as text, JSON or Prometheus metrics."""

from __future__ import annotations

import argparse
import json
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import MODULE, archive, prometheus
from .causes import find_problems, find_ring_note
from .machine import SYSFS, Machine

CUT_REASONS = {
    "too_deep": "more frames than the depth limit allows",
    "no_rule": "no return address could be found",
    "missing_page": "code was not in memory",
    "bad_stack": "the stack was unreadable or corrupt",
    "low_address": "an address lay below vm.mmap_min_addr",
    "budget": "the work allowed for one sample was spent",
    "no_context": "there was no user state, as during exec",
}

RING_COST = ("Without the ring, more chains are cut in generated code and in code that has no "
             "unwind tables, and 'perf record --call-graph lbr' gains nothing. Other programs "
             "lose nothing under -g.")
BUSY_RING_COST = ("Meanwhile, more chains are cut there in generated code and in code that has no "
                  "unwind tables. Other programs lose nothing.")

Report = dict[str, Any]


def read_counters(machine: Machine, prefix: str, *names: str) -> dict[str, int]:
    """A counter is 0 if the module is unloaded just now, as at the end of 'record --enable'."""
    return {name: machine.counter(f"{prefix}_{name}") or 0 for name in names}


def count_chains(machine: Machine) -> Report:
    counts = read_counters(machine, "chains", "whole", "cut")
    total = sum(counts.values())
    return {**counts, "cut_percent": round(100 * counts["cut"] / total, 2) if total else None,
            "cut_reasons": machine.cut_counters()}


def examine(machine: Machine) -> Report:
    problems, note, loaded = find_problems(machine), find_ring_note(machine), machine.loaded
    return {
        "works": not problems,
        "problems": [problem._asdict() for problem in problems],
        "notes": [{**note._asdict(),
                   "cost": BUSY_RING_COST if note.cause == "ring_busy" else RING_COST}]
        if note else [],
        "cpu": machine.cpu.get("model name"),
        "kernel": machine.release,
        "module_version": machine.read(f"sys/module/{MODULE}/version") or None,
        "switch": machine.switch(),
        "perf_event_paranoid": machine.number("proc/sys/kernel/perf_event_paranoid"),
        "perf_event_max_stack": machine.number("proc/sys/kernel/perf_event_max_stack"),
        "ring": {**read_counters(machine, "ring", "depth", "busy_cpus", "yields", "stops"),
                 "absence": machine.read(f"{SYSFS}/ring_absence")} if loaded else None,
        "tables": read_counters(machine, "table", "bytes", "limit_bytes", "files", "reads",
                                "reads_pending") if loaded else None,
        "chains": count_chains(machine) if loaded else None,
    }


def paragraph(title: str, text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield from textwrap.wrap(line, 80, initial_indent=f"{title:9}", subsequent_indent=" " * 9,
                                 break_on_hyphens=False, break_long_words=False)
        title = ""


def describe_causes(title: str, causes: Iterable[Report]) -> Iterator[str]:
    for cause in causes:
        yield ""
        yield from paragraph(title, cause["message"])
        yield from paragraph("Cost:", cause.get("cost", ""))
        yield from paragraph("To do:", cause["remedy"])


def describe_chains(chains: Report) -> Iterator[str]:
    total = chains["whole"] + chains["cut"]
    if not total:
        yield "Chains:  none taken yet"
        return
    yield (f"Chains:  {total} since loading, of which {chains['cut']} cut "
           f"({chains['cut_percent']:.2f}%)")
    for reason, count in sorted(chains["cut_reasons"].items(), key=lambda item: -item[1]):
        if count:
            yield f"  {100 * count / total:6.2f}%  {reason}: {CUT_REASONS.get(reason, '')}"


def describe_module(report: Report) -> Iterator[str]:
    ring, tables = report["ring"], report["tables"]
    yield f"Module:  {report['module_version']}, switch {'on' if report['switch'] else 'off'}"
    if ring["depth"]:
        yield f"Ring:    {ring['depth']} entries, left to another user {ring['yields']} times"
    else:
        yield "Ring:    none"
    yield (f"Tables:  {tables['files']} files, in {tables['bytes'] / 2**20:.1f} of "
           f"{tables['limit_bytes'] >> 20} MiB (table_limit_mib)")
    yield f"Limit:   {report['perf_event_max_stack']} frames (kernel.perf_event_max_stack)"
    yield from describe_chains(report["chains"])


def describe(report: Report) -> Iterator[str]:
    yield f"Whole call chains: {'yes' if report['works'] else 'no'}"
    yield from describe_causes("Cause:", report["problems"])
    yield from describe_causes("Note:", report["notes"])
    yield ""
    yield f"CPU:     {report['cpu'] or 'unknown'}"
    yield f"Kernel:  {report['kernel']}"
    if report["chains"]:
        yield from describe_module(report)


def add_options(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--prometheus", action="store_true",
                      help="print metrics for node_exporter's textfile collector, and exit with 0")
    parser.add_argument("--profiles", type=Path, default=archive.DEFAULT_DIRECTORY,
                        metavar="DIRECTORY",
                        help="where collect writes, for --prometheus (default: %(default)s)")
    parser.epilog = "The exit status is 0 if the answer is yes, and 1 if it is no."


def run(options: argparse.Namespace) -> int:
    machine = Machine()
    report = examine(machine)
    if options.prometheus:
        print("\n".join(prometheus.metrics(machine, report, options.profiles)))
        return 0
    print(json.dumps(report, indent=2) if options.json else "\n".join(describe(report)))
    return 0 if report["works"] else 1
