# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack record: from a command line to a picture."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import signal
import tempfile
import time
from pathlib import Path

from . import MODULE, Error, launcher, perf, perf_data, processes, report, switch, warn
from .causes import find_ring_note
from .machine import CYCLES, Machine
from .option_types import positive, process_ids, seconds
from .profile import Style
from .progress import Progress
from .signals import stop_requests

FREQUENCY, MACHINE_FREQUENCY = 499, 99
POLL_SECONDS = 0.05
TITLE_LENGTH = 100


def add_options(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument("-p", "--pid", type=process_ids, metavar="PID,...",
                        help="profile running processes")
    target.add_argument("-a", "--all", action="store_true", help="profile the whole machine")
    parser.add_argument("-d", "--duration", type=seconds, metavar="TIME",
                        help="stop after this time, such as 30, 500ms or 1m30s (default: when the "
                        "target ends, or on Ctrl-C)")
    from .cli import add_outputs
    add_outputs(parser)
    parser.add_argument("--enable", action="store_true",
                        help="load the module and turn its switch on, until the recording ends")
    parser.add_argument("--user", type=launcher.user,
                        help="run COMMAND as this user (default: the one who called sudo)")
    parser.add_argument("-F", "--frequency", type=positive, metavar="HZ",
                        help=f"samples a second on each CPU (default: {FREQUENCY}, or "
                        f"{MACHINE_FREQUENCY} with -a)")
    parser.add_argument("-e", "--event",
                        help="one of 'perf list' (default: cycles, or cpu-clock without a PMU)")
    parser.add_argument("--call-graph", choices=("fp", "lbr"), default="fp",
                        help="how perf asks for chains; the module answers both (default: fp)")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND ...",
                        help="run this and profile it; with -p or -a, record while it runs")


def check_options(options: argparse.Namespace) -> None:
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not (options.command or options.pid or options.all):
        options.usage_error("say what to profile: -- COMMAND, -p PID or -a")
    if options.off_cpu and (options.event or options.frequency or options.call_graph == "lbr"):
        options.usage_error("--off-cpu takes every context switch, so -e, -F and "
                            "--call-graph lbr do not apply")
    if options.user and not options.command:
        options.usage_error("--user says who runs COMMAND, and there is none")
    options.pid = processes.existing(options.pid or ())


def check_rights(machine: Machine, options: argparse.Namespace) -> None:
    """perf would fall back to user mode alone, in which no context switch happens."""
    option, most = ("-a", 0) if options.all else ("--off-cpu", 1) if options.off_cpu else ("", 2)
    paranoid = machine.number("proc/sys/kernel/perf_event_paranoid") or 0
    if option and paranoid > most and not machine.may_monitor():
        raise Error(f"{option} needs root, or kernel.perf_event_paranoid at {most} or less. "
                    f"It is {paranoid}.")


def check_ring(machine: Machine) -> None:
    if not machine.counter("ring_depth"):
        note = find_ring_note(machine)
        raise Error(f"--call-graph lbr needs the LBR ring. {note.message if note else ''}\n"
                    "Leave the option out: the chains are whole without it.")


def sampling(machine: Machine, options: argparse.Namespace) -> list[str]:
    if options.off_cpu:
        return ["-e", "context-switches", "-c", "1", "--switch-events", "-k", "CLOCK_MONOTONIC"]
    # :I leaves out the idle task, whose time passes as any other's.
    clock = "cpu-clock:I" if options.all else "cpu-clock"
    event = options.event or (clock if machine.perf_refusal(CYCLES) else "cycles")
    # A tracepoint is rare or bursty, so each hit counts.
    if not options.frequency and machine.is_tracepoint(event):
        return ["-e", event, "-c", "1"]
    return ["-e", event,
            "-F", str(options.frequency or (MACHINE_FREQUENCY if options.all else FREQUENCY))]


def subject(options: argparse.Namespace) -> str:
    if options.all:
        return "the whole machine"
    if options.pid:
        return f"process {', '.join(map(str, options.pid))}"
    text = shlex.join(options.command)
    return text if len(text) <= TITLE_LENGTH else f"{text[:TITLE_LENGTH]}..."


def take(data: Path, machine: Machine, options: argparse.Namespace, stops: list[int],
         progress: Progress, command: launcher.Command | None) -> tuple[int, int, int]:
    """Record, and return the start and end in monotonic nanoseconds, and the command's status."""
    pids = options.pid or ([command.pid] if command else [])
    arguments = [*sampling(machine, options), "--call-graph", options.call_graph,
                 *["--all-cgroups"] * machine.samples_cgroups(),
                 *(["-a"] if options.all else ["-p", ",".join(map(str, pids))])]
    with perf.Recorder(data, arguments) as recorder:
        limit = f" for {options.duration:g} s" if options.duration else ""
        progress.step(f"Recording {subject(options)}{limit}. Ctrl-C stops and writes the result.")
        start = time.monotonic_ns()
        if command and not stops:
            command.start()
        while recorder.running and not stops and not (command and not command.running()):
            elapsed = (time.monotonic_ns() - start) / 1e9
            if options.duration and elapsed >= options.duration:
                break
            progress.update(f"Recording: {elapsed:.0f} s, {data.stat().st_size / 1e6:.1f} MB")
            time.sleep(POLL_SECONDS)
        end = time.monotonic_ns()
    if not command:
        return start, end, 0
    status = 0 if command.running() or stops else command.status or 0
    if not command.end():
        warn(f"{options.command[0]} is still running, as process {command.pid}.")
    return start, end, status


def run(options: argparse.Namespace) -> int:
    check_options(options)
    machine = Machine()
    switch.check(machine, options.enable)
    check_rights(machine, options)
    outputs = report.prepare_outputs(options)
    with Progress(options.quiet) as progress, tempfile.TemporaryDirectory(
            prefix="lbr-callstack-") as directory:
        data, from_ring = Path(directory, "perf.data"), options.call_graph == "lbr"
        held = (launcher.Command(options.command, os.environ, launcher.choose_user(options.user),
                                 False) if options.command else contextlib.nullcontext())
        with held as command, stop_requests() as stops, switch.working(machine, options.enable,
                                                                       deep=True):
            if from_ring:
                check_ring(machine)
            start, end, status = take(data, machine, options, stops, progress, command)
            if not machine.switch():
                warn("the switch was turned off during the recording, so later chains lack "
                     "their callers.")
        if status:
            warn(f"{options.command[0]} " + (f"exited with status {status}." if status > 0 else
                                             f"was killed: {signal.strsignal(-status)}."))

        profile = perf_data.read(data, progress, off_cpu=options.off_cpu, just_recorded=True,
                                 end_time=end)
        if not profile.samples:
            raise Error("no sample was taken, so nothing was written. " + (
                "No thread began to wait meanwhile." if options.off_cpu else
                "The target ended too soon, or mostly waits: try a higher -F, or --off-cpu."))
        profile.duration = (end - start) / 1e9
        deep = machine.read(f"sys/module/{MODULE}/parameters/deep_records") == "Y"
        ring_depth = machine.counter("ring_depth") if from_ring and not deep else 0
        title = options.title or f"{profile.kind}: {subject(options)}"
        report.deliver(profile, outputs, Style(title, options.min_width), progress, ring_depth or 0)
    return status if status >= 0 else 128 - status
