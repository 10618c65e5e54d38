# SPDX-License-Identifier: GPL-2.0
"""The status in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import MODULE, archive
from .machine import Machine

# Each is named after its file in sysfs. A name that ends in _total is a counter's.
FILES = {
    "chains_whole_total": "User call chains that reached the thread's first frame.",
    "chains_cut_total": "User call chains that ended in the marker.",
    "ring_depth": "Entries in the LBR ring, or 0 without one.",
    "ring_busy_cpus": "CPUs on which another user holds the ring.",
    "ring_yields_total": "Times that a task ran without the ring, which another user held.",
    "ring_stops_total": "Times that the ring was found stopped.",
    "tracked_tasks": "Tasks whose ring is saved and restored.",
    "tracking_failures_total": "Times that a task could not be tracked for lack of memory.",
    "adopted_events": "Events whose branch records the module supplies.",
    "table_bytes": "Memory that unwind tables take.",
    "table_limit_bytes": "Memory that unwind tables may take.",
    "table_files": "Files whose unwind table is held.",
    "table_reads_total": "Files read for their unwind tables.",
    "table_reads_pending": "Files that wait to be read.",
}


def family(name: str, meaning: str, values: dict[str, int | None]) -> Iterator[str]:
    """One metric, whose @values are by their labels. It is left out if none is known."""
    samples = [f"{MODULE}_{name}{labels} {value:d}" for labels, value in values.items()
               if value is not None]
    if samples:
        yield f"# HELP {MODULE}_{name} {meaning}"
        yield f"# TYPE {MODULE}_{name} {'counter' if name.endswith('_total') else 'gauge'}"
        yield from samples


def metrics(machine: Machine, report: dict[str, Any],
            profiles: Path = archive.DEFAULT_DIRECTORY) -> Iterator[str]:
    yield from family("works", "Whether this user gets whole call chains.", {"": report["works"]})
    yield from family("problem", "What keeps this user from whole call chains.",
                      {f'{{cause="{problem["cause"]}"}}': 1 for problem in report["problems"]})
    yield from family("loaded", "Whether the module is loaded.", {"": machine.loaded})
    yield from family("enabled", "The switch.", {"": report["switch"]})
    yield from family("last_profile_timestamp_seconds", "When collect last wrote a profile.",
                      {"": archive.last_written(profiles)})
    yield from family("cuts_total", "The cut chains, by reason.",
                      {f'{{reason="{reason}"}}': count
                       for reason, count in machine.cut_counters().items()})
    for name, meaning in FILES.items():
        yield from family(name, meaning, {"": machine.counter(name.replace("_total", ""))})
