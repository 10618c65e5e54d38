# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack collect: a pprof profile of the whole machine for each interval."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import select
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import Error, archive, packages, perf, programs, switch, warn
from .connection import Connection
from .machine import Machine
from .option_types import positive, seconds
from .output_file import OutputFile
from .signals import stop_requests
from .uploads import Uploads

FREQUENCY = 19
# Time, not cycles: every machine has it, so a fleet's profiles merge. :I leaves out idle CPUs.
EVENT = "cpu-clock:I"
SECONDS_BETWEEN_CHECKS = 5
# A profile goes out after half an interval with whatever names it has, within these bounds.
LEAST_PATIENCE, MOST_PATIENCE = 10, 60


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIRECTORY", help="where the profiles go")
    parser.add_argument("--enable", action="store_true",
                        help="load the module and turn its switch on, until collect ends")
    parser.add_argument("-F", "--frequency", type=positive, default=FREQUENCY, metavar="HZ",
                        help="samples a second on each CPU (default: %(default)s)")
    parser.add_argument("--interval", type=seconds, default=60, metavar="TIME",
                        help="the length of each profile (default: 1m)")
    parser.add_argument("--keep", type=positive, default=60, metavar="N",
                        help="delete all but the newest N profiles (default: %(default)s)")
    parser.add_argument("--exec", metavar="COMMAND", dest="hook", default="",
                        help="a shell command to run for each profile, whose path is $1; if it "
                        "fails, it is tried again after the next profile")


class Pipeline:
    """perf and the reader. Neither has to be ready for a profile to be asked for."""

    def __init__(self, machine: Machine, frequency: int) -> None:
        self.sampler = perf.Sampler(["-a", "-g", "-e", EVENT, "-F", str(frequency),
                                     *["--all-cgroups"] * machine.samples_cgroups()])
        self.reader = Connection.to(self.sampler, [f"--continuous={self.sampler.process.pid}"])

    @property
    def running(self) -> bool:
        return self.sampler.running and self.reader.process.poll() is None

    def take_parts(self, start: float, length: float, patience: float) -> list[bytes]:
        self.reader.send("rotate", *(int(value * 1e9) for value in (start, length, patience)))
        parts = []
        while (message := self.reader.receive("part", "rotated"))[0] == "part":
            parts.append(self.reader.replies.read(int(message[1])))
        if int(message[1]):
            warn(f"{message[1]} samples were lost.")
        return parts

    def close(self) -> None:
        self.sampler.close()
        self.reader.close()


@contextlib.contextmanager
def interruptible_sleep() -> Iterator[Callable[[float], None]]:
    """A sleep that ends at any signal that has a handler, and when a child ends."""
    reading, writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def sleep(length: float) -> None:
        if select.select([reading], [], [], max(length, 0))[0]:
            os.read(reading, io.DEFAULT_BUFFER_SIZE)

    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    try:
        yield sleep
    finally:
        signal.set_wakeup_fd(-1)
        os.close(reading)
        os.close(writing)


class Collector:
    def __init__(self, machine: Machine, options: argparse.Namespace) -> None:
        self.machine, self.options = machine, options
        self.uploads = Uploads(options.hook, options.interval / 2,
                               archive.profiles_in(options.directory))
        self.pipeline: Pipeline | None = Pipeline(machine, options.frequency)
        # The current interval's start, on time.monotonic(), and when it is to end.
        self.start = time.monotonic()
        self.due: float = self.start + options.interval
        self.has_worked = False

    def write_profile(self) -> None:
        end, directory = time.monotonic(), self.options.directory
        length, self.start = end - self.start, end
        start = time.time() - length
        patience = min(max(self.options.interval / 2, LEAST_PATIENCE), MOST_PATIENCE)
        written = []
        try:
            assert self.pipeline
            parts = self.pipeline.take_parts(start, length, patience)
            # Delete first, which makes room on a full disk.
            archive.make_room(directory, start, self.options.keep)
            for part in parts:
                path = archive.free_path(directory, start)
                OutputFile(path).write(io.BytesIO(part))
                written.append(path)
        except (Error, OSError) as error:
            warn(f"a profile was lost: {error}")
        self.uploads.add(written)

    def close(self) -> None:
        """It writes what has been sampled so far."""
        if self.pipeline:
            self.pipeline.sampler.stop()
            self.write_profile()
            self.pipeline.close()
        self.pipeline = None

    def handle_failure(self, pipeline: Pipeline) -> None:
        """A perf that gives up within its first interval would do so again."""
        pipeline.sampler.stop()
        failure = pipeline.sampler.failure() or Error("perf record has ended.")
        if pipeline.sampler.process.returncode > 0 and not self.has_worked:
            pipeline.close()
            self.pipeline = None
            raise failure
        self.close()
        warn(f"{failure}\nSampling starts again with the next interval.")

    def step(self) -> None:
        if not self.machine.switch():
            raise Error("the switch was turned off.")
        if self.pipeline and not self.pipeline.running:
            self.handle_failure(self.pipeline)
        if time.monotonic() >= self.due:
            if self.pipeline:
                self.write_profile()
                self.has_worked = True
            else:
                self.pipeline = Pipeline(self.machine, self.options.frequency)
                self.start, self.has_worked = time.monotonic(), False
            # Intervals that have passed meanwhile become part of the next profile.
            interval = self.options.interval
            self.due += interval * (1 + (time.monotonic() - self.due) // interval)
        self.uploads.advance()

    def seconds_to_next_step(self) -> float:
        return min(min(self.due, self.uploads.deadline) - time.monotonic(), SECONDS_BETWEEN_CHECKS)


def run(options: argparse.Namespace) -> int:
    machine = Machine()
    switch.check(machine, options.enable)
    packages.require([packages.PERF])
    programs.reader()
    options.directory.mkdir(parents=True, exist_ok=True)
    OutputFile(archive.free_path(options.directory, time.time()))
    with stop_requests() as stops, interruptible_sleep() as sleep:
        with switch.working(machine, options.enable), contextlib.closing(
                Collector(machine, options)) as collector:
            while not stops:
                collector.step()
                sleep(collector.seconds_to_next_step())
        collector.uploads.drain()
    return 0
