# SPDX-License-Identifier: GPL-2.0
"""One recording of 'lbr-callstack record': perf's run, and what must happen around it."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import shlex
import signal
import time
from typing import BinaryIO

from . import MODULE, Error, launcher, processes, reader, switch, waiting, warn
from .causes import find_ring_note
from .machine import CYCLES, Machine
from .output import Output
from .profile import OFF_CPU, WALL, Profile
from .progress import Progress
from .runtimes import PerfMaps
from .signals import stop_requests

FREQUENCY, MACHINE_FREQUENCY = 499, 99
POLL_SECONDS = 0.05
# perf may see a large process end this long before we do.
EXIT_SECONDS = 1
TITLE_LENGTH = 100


def check_ring(machine: Machine) -> None:
    if not machine.counter("ring_depth"):
        note = find_ring_note(machine)
        raise Error(f"--call-graph lbr needs the LBR ring. {note.message if note else ''}\n"
                    "Leave the option out: the chains are whole without it.")


def sampling(machine: Machine, options: argparse.Namespace) -> list[str]:
    frequency = options.frequency or (MACHINE_FREQUENCY if options.all else FREQUENCY)
    if options.view == OFF_CPU:
        return ["-e", "context-switches", "-c", "1", "--switch-events"]
    # The modifier I leaves out the idle task, whose time passes as any other's.
    if options.view == WALL:
        return ["-e", f"cpu-clock/freq={frequency}/{'I' * options.all}",
                "-e", "context-switches/period=1/", "--switch-events"]
    clock = "cpu-clock:I" if options.all else "cpu-clock"
    event = options.event or (clock if machine.perf_refusal(CYCLES) else "cycles")
    # A tracepoint is rare or bursty, so each hit counts.
    if not options.frequency and machine.is_tracepoint(event):
        return ["-e", event, "-c", "1"]
    return ["-e", event, "-F", str(frequency)]


def subject(options: argparse.Namespace) -> str:
    if options.all:
        return "the whole machine"
    if options.pid:
        return f"process {', '.join(map(str, options.pid))}"
    text = shlex.join(options.command)
    return text if len(text) <= TITLE_LENGTH else f"{text[:TITLE_LENGTH]}..."


def keep_only(profile: Profile, pids: list[int]) -> None:
    """perf's --no-inherit would leave out new threads along with new processes."""
    for stack in [stack for stack in profile.samples if stack.pid not in pids]:
        del profile.samples[stack], profile.weights[stack]
    profile.timeline = [sample for sample in profile.timeline if sample.stack.pid in pids]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Recording:
    def __init__(self, machine: Machine, options: argparse.Namespace, outputs: list[Output],
                 progress: Progress) -> None:
        self.machine, self.options, self.outputs = machine, options, outputs
        self.progress = progress
        self.subject = subject(options)
        self.maps = PerfMaps(may_ask=not options.no_perf_maps)
        self.command: launcher.Command | None = None
        # The processes that the user has named, and those that have our environment.
        self.roots: list[int] = options.pid
        self.started: set[int] = set()
        self.has_begun = False
        self.why_no_chains = ""
        self.keeps_raw = any(each.format == "data" for each in outputs)

        # For the summary. @status is the command's, if it ended by itself.
        self.notes: list[str] = []
        self.status = self.max_stack = self.ring_depth = 0

    def hold_command(self) -> launcher.Command:
        words, run_as = self.options.command, launcher.choose_user(self.options.user)
        # With -p, the command only says how long to record.
        environment = os.environ if self.options.pid else self.maps.environment(words, run_as)
        return launcher.Command(words, environment, run_as,
                                output_to_stderr=any(each.is_stdout for each in self.outputs))

    def targets(self) -> list[int]:
        """The processes that are being recorded and are alive now, the roots first."""
        if self.options.all:
            ours = {os.getpid(), *processes.descendants([os.getpid()])}
            return [each.pid for each in processes.all_processes() if each.pid not in ours]
        if self.options.no_descendants:
            return self.roots
        return self.roots + processes.descendants(self.roots)

    def running_descendants(self) -> list[int]:
        """perf follows the processes that are forked later, but not those that run already."""
        found = self.targets()[len(self.roots):] if self.options.pid else []
        allowed = found if self.machine.may_monitor() else list(filter(processes.is_ours, found))
        if len(allowed) < len(found):
            self.notes.append(f"This leaves out {counted(len(found) - len(allowed), 'descendant')}"
                              " that only root may profile.")
        for pid in filter(processes.is_locked, self.options.pid + allowed):
            raise Error(f"the address space of process {pid} is locked, so perf would hang. "
                        f"'sudo lbr-callstack stack {pid}' shows where its threads are.")
        return allowed

    def start_perf(self, resources: contextlib.ExitStack, raw: BinaryIO,
                   descendants: list[int]) -> reader.Recorder:
        options = self.options
        arguments = [*sampling(self.machine, options), "--call-graph", options.call_graph,
                     *["--all-cgroups"] * self.machine.samples_cgroups()]
        while True:
            pids = ",".join(map(str, self.roots + descendants))
            try:
                recorder = resources.enter_context(reader.Recorder(
                    [*arguments, *(["-a"] if options.all else ["-p", pids])], raw=raw,
                    view=options.view, launcher=self.command.pid if self.command else 0,
                    timeline=any(each.needs_timeline for each in self.outputs)))
                break
            except Error:
                # perf refuses the whole list if one process on it has ended.
                living = list(filter(processes.task, descendants))
                if living == descendants:
                    raise
                descendants = living
                raw.seek(0)
                raw.truncate()
        if descendants:
            self.notes.append(f"This includes {counted(len(descendants), 'running descendant')} "
                              f"of {self.subject}, which --no-descendants would leave out.")
        return recorder

    def note_depth_limits(self) -> None:
        self.max_stack = self.machine.number(switch.MAX_STACK) or 0
        if self.options.call_graph == "lbr":
            check_ring(self.machine)
            if self.machine.read(f"sys/module/{MODULE}/parameters/deep_records") != "Y":
                self.ring_depth = self.machine.counter("ring_depth") or 0

    def announce(self) -> None:
        run_as = self.command.run_as if self.command else None
        who = f", with {self.options.command[0]} run by {run_as.name}" if run_as else ""
        limit = f" for {self.options.duration:g} s" if self.options.duration else ""
        self.progress.step(f"Recording {self.subject}{limit}{who}. Ctrl-C stops and writes the "
                           "result.")

    def goes_on(self, recorder: reader.Recorder) -> bool:
        if not self.command:
            return recorder.running
        # A command that is being profiled runs to its end, whatever becomes of perf.
        return self.command.running() and (recorder.running or not self.options.pid)

    def wait_for_end(self, recorder: reader.Recorder, stops: list[int], start: float) -> bool:
        """Return whether it was the time limit that came first."""
        end, now = start + (self.options.duration or math.inf), time.monotonic()
        perf_seen = now
        while self.goes_on(recorder) and not stops and (now := time.monotonic()) < end:
            perf_seen = now if recorder.running else perf_seen
            self.progress.update(f"Recording: {now - start:.0f} s, {recorder.size / 1e6:.1f} MB")
            time.sleep(min(POLL_SECONDS, end - now))
        if now - perf_seen > EXIT_SECONDS:
            self.notes.append(f"perf ended after {perf_seen - start:.1f} s, before the command "
                              "did. It follows a setuid program only with --user root.")
        return now >= end

    def sample(self, resources: contextlib.ExitStack, raw: BinaryIO,
               stops: list[int]) -> tuple[reader.Recorder, bool]:
        """The part that needs the module. Return the stopped recorder, and whether -d ended it."""
        with switch.working(self.machine, self.options.enable, deep=True), \
                contextlib.ExitStack() as until_stopped:
            self.note_depth_limits()
            descendants = self.running_descendants()
            earlier = None
            if self.options.view and (self.options.pid or self.options.all):
                earlier = waiting.EarlierWaits(
                    self.targets() if self.options.all else self.roots + descendants, until_stopped)
                self.why_no_chains = earlier.why_no_chains
            recorder = self.start_perf(resources, raw, descendants)
            # perf's events would keep the module loaded, and the depth limit raised.
            until_stopped.callback(recorder.stop)
            start, self.has_begun = time.monotonic(), True
            if earlier:
                recorder.add_waiting(earlier.chains())
            self.announce()
            if self.command and not stops:
                self.command.start()
            timed_out = self.wait_for_end(recorder, stops, start)
            if not self.machine.switch():
                warn("the switch was turned off during the recording, so later chains lack "
                     "their callers.")
        return recorder, timed_out

    def end_command(self, command: launcher.Command, timed_out: bool, interrupted: bool) -> None:
        name = command.words[0]
        if not command.running():
            self.status = 0 if interrupted else command.status or 0
        elif timed_out:
            self.notes.append(f"{name} was still running after {self.options.duration:g} s, so -d "
                              "ended it with SIGTERM.")
        if not command.end():
            warn(f"{name} is still running, as process {command.pid}.")
        if self.status:
            warn(f"{name} exited with status {self.status}." if self.status > 0 else
                 f"{name} was killed: {signal.strsignal(-self.status)}.")

    def make(self, raw: BinaryIO) -> Profile:
        with contextlib.ExitStack() as resources:
            if self.options.command:
                self.command = resources.enter_context(self.hold_command())
                self.roots = self.roots or [self.command.pid]
            # A JVM may end before the recording does, and could not be asked then.
            self.maps.ask_jvms(self.targets() if self.options.pid else ())
            with stop_requests() as stops:
                recorder, timed_out = self.sample(resources, raw, stops)
                # Once the command has ended, its descendants can no longer be found.
                targets = self.targets()
                if self.command:
                    self.end_command(self.command, timed_out, bool(stops))
            self.maps.ask_jvms(targets)
            profile = recorder.profile(self.progress)
        self.started = set() if self.options.pid else recorder.launched
        if self.options.no_descendants:
            keep_only(profile, self.roots)
        if profile.missing_waits:
            self.notes.append(f"This lacks the waits of {counted(profile.missing_waits, 'thread')} "
                              f"that began before the recording: {self.why_no_chains}")
        if recorder.raw_error and self.keeps_raw:
            warn(f"the raw data ends early, as it could not be written to TMPDIR: "
                 f"{recorder.raw_error}.")
        self.notes += self.maps.notes(profile, self.started)
        return profile

    def remove_litter(self) -> None:
        self.maps.clean_up(self.started, keep_maps=self.keeps_raw)
