# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack report: draw a profile that was recorded earlier, or by another tool."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from . import Error, inputs, summary, warn
from .machine import Machine
from .option_types import positive
from .output import SUFFIXES, Output, Style, rescue
from .profile import Profile
from .progress import Progress, printable

DEFAULT_MAX_STACK = 127


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--title", metavar="TEXT", help="the flame graph's heading")
    parser.add_argument("--min-width", type=positive, metavar="PIXELS",
                        help="draw narrower frames only after a zoom (default: 2)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress or summary")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", action="append", type=Path, metavar="FILE",
                        help="NAME.svg for a flame graph, NAME.folded for folded stacks, "
                        "NAME.pb.gz for pprof, NAME.json.gz for the Firefox Profiler, NAME.data "
                        "for record's raw data, or - for standard output; may be repeated "
                        "(default: cpu.svg, off-cpu.svg or wall.svg)")
    parser.add_argument("--format", choices=SUFFIXES,
                        help="for an output whose name tells none (default for -: folded)")
    add_picture_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-i", "--input", type=Path, metavar="FILE",
                        help="a perf.data, a pprof profile, folded stacks, or the text of perf "
                        "script, bpftrace or BCC; - is standard input (default: perf.data, or "
                        "without one a pipe or file on standard input)")
    source.add_argument("data", nargs="?", type=Path, metavar="FILE", help="the same as -i")
    inputs.add_options(parser)
    add_output_options(parser)


def prepare_outputs(options: argparse.Namespace, default: str = "cpu.svg",
                    raw: bool = False) -> list[Output]:
    """Call this before the recording, so that none is lost to a wrong name or a missing package.
    @raw says that there will be raw data to keep."""
    formats = tuple(format for format in SUFFIXES if raw or format != "data")
    if options.format and options.format not in formats:
        raise Error("only 'record' has raw data to write.")
    if options.format and not options.output:
        default = str(Path(default).with_suffix(SUFFIXES[options.format][0]))
    return [Output(path, formats, options.format)
            for path in dict.fromkeys(options.output or [Path(default)])]


def deliver(profile: Profile, outputs: list[Output], options: argparse.Namespace,
            progress: Progress, subject: str, notes: Iterable[str] | None = None,
            raw: Path | None = None, ring_depth: int = 0, max_stack: int | None = None) -> None:
    """Write each output that can be written, and the summary. If one cannot, or we are
    interrupted, @raw is moved out of its temporary directory."""
    style = Style(options.title or f"{profile.kind}: " * bool(profile.kind) + subject,
                  options.min_width)
    written: list[Output] = []
    try:
        # The raw data goes first, since all else can be made from it.
        for output in sorted(outputs, key=lambda output: output.format != "data"):
            progress.update(f"Writing {output.name}")
            try:
                output.write(profile, style, raw)
                written.append(output)
            except (Error, OSError) as error:
                progress.write("")
                warn(printable(str(error)))

        max_stack = (max_stack or Machine().number("proc/sys/kernel/perf_event_max_stack")
                     or DEFAULT_MAX_STACK)
        if not progress.quiet:
            for line in summary.describe(profile, summary.Limits(max_stack, ring_depth), notes):
                progress.step(line)
        elif profile.truncated:
            warn(summary.TRUNCATED)
        if written:
            progress.step(f"Wrote {', '.join(output.name for output in written)}")
    finally:
        is_kept = any(output.format == "data" and not output.is_stdout for output in written)
        if raw and len(written) < len(outputs) and not is_kept:
            warn(rescue(raw, profile.kind))
    failed = [output.name for output in outputs if output not in written]
    if failed:
        raise Error(f"not written: {', '.join(failed)}")


def default_input() -> Path:
    stdin, recording = Path("/dev/stdin"), Path("perf.data")
    if stdin.is_fifo() or stdin.is_file() and stdin.stat().st_size:
        # Under ssh or a job's runner, standard input is a pipe that brings nothing.
        if not recording.exists():
            return Path(inputs.STANDARD_INPUT)
        warn("reading perf.data. For standard input, add '-i -'.")
    return recording


def run(options: argparse.Namespace) -> int:
    path = options.input or options.data or default_input()
    outputs = prepare_outputs(options, f"{options.view or 'cpu'}.svg")
    for output in outputs:
        if (output.file and path.exists() and output.file.path.exists()
                and os.path.samefile(path, output.file.path)):
            raise Error(f"{output.name} is the input. Give the output another name.")
    with Progress(options.quiet) as progress:
        profile = inputs.read(path, options, progress,
                              any(output.needs_timeline for output in outputs))
        if not profile.samples:
            raise Error(f"{inputs.name_of(path)} holds no samples with call chains.")
        deliver(profile, outputs, options, progress, os.path.basename(inputs.name_of(path)))
    return 0
