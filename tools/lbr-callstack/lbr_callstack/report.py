# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack report: draw a recording that perf made."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import Error, perf_data, summary
from .machine import Machine
from .output import Output, prepare
from .profile import Profile, Style
from .progress import Progress

DEFAULT_MAX_STACK = 127


def prepare_outputs(options: argparse.Namespace) -> list[Output]:
    return prepare(options.output or [Path("off-cpu.svg" if options.off_cpu else "cpu.svg")])


def deliver(profile: Profile, outputs: list[Output], style: Style, progress: Progress,
            ring_depth: int = 0) -> None:
    for output in outputs:
        progress.update(f"Writing {output.path}")
        output.write(profile, style)
    max_stack = Machine().number("proc/sys/kernel/perf_event_max_stack") or DEFAULT_MAX_STACK
    for line in summary.describe(profile, max_stack, ring_depth):
        progress.step(line)
    progress.step(f"Wrote {', '.join(str(output.path) for output in outputs)}")


def run(options: argparse.Namespace) -> int:
    data = options.input or options.data or Path("perf.data")
    outputs = prepare_outputs(options)
    # A directory is what 'perf record --threads' writes.
    with open(data / "data" if data.is_dir() else data, "rb") as file:
        if file.read(8) != b"PERFILE2":
            raise Error(f"{data} is not a perf.data file. For the text of 'perf script' or "
                        "bpftrace, use 'lbr-callstack fold'.")
    with Progress(options.quiet) as progress:
        profile = perf_data.read(data, progress, event=options.event, off_cpu=options.off_cpu)
        if not profile.samples:
            raise Error(f"{data} holds no samples with call chains.")
        title = options.title or f"{profile.event}: {data.name}"
        deliver(profile, outputs, Style(title, options.min_width), progress)
    return 0
