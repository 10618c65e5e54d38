# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack record: from a command line to a picture."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from . import MODULE, Error, perf, perf_data, report, switch, warn
from .causes import find_ring_note
from .machine import CYCLES, Machine
from .profile import Style
from .progress import Progress

FREQUENCY, MACHINE_FREQUENCY = 499, 99
POLL_SECONDS = 0.05
GRACE_SECONDS = 2
TITLE_LENGTH = 100


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Meanwhile, Ctrl-C and its like are only noted."""
    received: list[int] = []
    # Under nohup, a hang-up stays ignored.
    numbers = [signal.SIGINT, signal.SIGTERM,
               *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
    for number in numbers:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        # From here on they abort, by an exception, which removes the temporary files.
        for number in numbers:
            signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def held(command: list[str]) -> Iterator[subprocess.Popen[bytes] | None]:
    """A process that runs @command once it gets SIGCONT, so that perf can attach first."""
    if not command:
        yield None
        return
    process = subprocess.Popen(["/bin/sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *command])
    try:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        yield process
    finally:
        process.terminate()
        process.send_signal(signal.SIGCONT)
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            warn(f"{command[0]} is still running, as process {process.pid}.")


def check_options(options: argparse.Namespace) -> None:
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not (options.command or options.pid or options.all):
        options.usage_error("say what to profile: -- COMMAND, -p PID or -a")
    if options.off_cpu and (options.event or options.frequency or options.call_graph == "lbr"):
        options.usage_error("--off-cpu takes every context switch, so -e, -F and "
                            "--call-graph lbr do not apply")
    if options.command and not shutil.which(options.command[0]):
        raise Error(f"{options.command[0]}: no such command, or it may not be run.")
    for pid in options.pid or ():
        if not Path(f"/proc/{pid}").exists():
            raise Error(f"there is no process {pid}.")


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
         progress: Progress) -> tuple[int, int, int]:
    """Record, and return the start and end in monotonic nanoseconds, and the command's status."""
    with held(options.command) as command:
        pids = options.pid or ([command.pid] if command else [])
        arguments = [*sampling(machine, options), "--call-graph", options.call_graph,
                     *["--all-cgroups"] * machine.samples_cgroups(),
                     *(["-a"] if options.all else ["-p", ",".join(map(str, pids))])]
        with perf.Recorder(data, arguments) as recorder:
            limit = f" for {options.duration:g} s" if options.duration else ""
            progress.step(f"Recording {subject(options)}{limit}. Ctrl-C stops and writes the "
                          "result.")
            start = time.monotonic_ns()
            if command and not stops:
                command.send_signal(signal.SIGCONT)
            while recorder.running and not stops and not (command and command.poll() is not None):
                elapsed = (time.monotonic_ns() - start) / 1e9
                if options.duration and elapsed >= options.duration:
                    break
                progress.update(f"Recording: {elapsed:.0f} s, {data.stat().st_size / 1e6:.1f} MB")
                time.sleep(POLL_SECONDS)
            end = time.monotonic_ns()
        return start, end, (command.poll() or 0) if command and not stops else 0


def run(options: argparse.Namespace) -> int:
    check_options(options)
    machine = Machine()
    switch.check(machine, options.enable)
    check_rights(machine, options)
    outputs = report.prepare_outputs(options)
    with Progress(options.quiet) as progress, tempfile.TemporaryDirectory(
            prefix="lbr-callstack-") as directory:
        data, from_ring = Path(directory, "perf.data"), options.call_graph == "lbr"
        with stop_requests() as stops, switch.working(machine, options.enable):
            if from_ring:
                check_ring(machine)
            start, end, status = take(data, machine, options, stops, progress)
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
