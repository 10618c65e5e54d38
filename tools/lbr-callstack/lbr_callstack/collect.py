# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack collect: a pprof profile of the whole machine for each interval."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from . import Error, perf, perf_data, switch, warn
from .machine import Machine
from .output import Output, prepare
from .progress import Progress
from .record import stop_requests

FREQUENCY = 19
# Time, not cycles: every machine has it, so a fleet's profiles merge. :I leaves out idle CPUs.
EVENT = "cpu-clock:I"
POLL_SECONDS = 0.5
# Recordings that may wait for us. perf deletes older ones.
BACKLOG = 4

NAME = "cpu-%Y%m%dT%H%M%SZ.pb.gz"
NAMES = f"cpu-{'[0-9]' * 8}T{'[0-9]' * 6}Z.pb.gz"


def hand_over(path: Path, command: str, seconds: float) -> None:
    with subprocess.Popen(["/bin/sh", "-c", command, "sh", path.absolute()],
                          stdin=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            if process.wait(seconds):
                warn(f"the command for {path.name} exited with status {process.returncode}.")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            warn(f"the command for {path.name} took more than {seconds:g} s, and was killed.")


class Collector:
    def __init__(self, options: argparse.Namespace, recordings: Path) -> None:
        self.options, self.recordings = options, recordings
        self.previous_end = time.time()

    def store(self, data: Path) -> None:
        end = data.stat().st_mtime
        # After a backlog, the previous recording that we saw may not be the one before this.
        start, self.previous_end = max(self.previous_end, end - 2 * self.options.interval), end
        profile = perf_data.read(data, Progress(quiet=True), just_recorded=True)
        profile.event, profile.start, profile.duration = EVENT, start, end - start
        if profile.lost:
            warn(f"{profile.lost} samples were lost.")

        path = self.options.directory / time.strftime(NAME, time.gmtime(start))
        # Delete first, which makes room on a full disk.
        older = sorted(self.options.directory.glob(NAMES), reverse=True)
        for old in older[self.options.keep - 1:]:
            old.unlink(missing_ok=True)
        Output(path).write(profile)
        if self.options.hook:
            hand_over(path, self.options.hook, self.options.interval / 2)

    def store_next(self) -> bool:
        """perf gives a recording its suffix once it is complete."""
        oldest = min(self.recordings.glob("perf.data.*"), default=None)
        if not oldest:
            return False
        # Under another name, perf cannot delete it while we read.
        data = self.recordings / "reading"
        try:
            self.store(oldest.replace(data))
        except (Error, OSError) as error:
            warn(f"a profile was lost: {error}")
        data.unlink(missing_ok=True)
        return True


def run(options: argparse.Namespace) -> int:
    machine = Machine()
    switch.check(machine, options.enable)
    options.directory.mkdir(parents=True, exist_ok=True)
    prepare([options.directory / NAME])
    arguments = ["-a", "-g", "-e", EVENT, "-F", str(options.frequency or FREQUENCY),
                 *["--all-cgroups"] * machine.samples_cgroups(),
                 f"--switch-output={options.interval}s", f"--switch-max-files={BACKLOG}"]
    with stop_requests() as stops, tempfile.TemporaryDirectory(prefix="lbr-callstack-") as name:
        with switch.working(machine, options.enable), perf.Recorder(Path(name, "perf.data"),
                                                                    arguments) as recorder:
            collector = Collector(options, Path(name))
            while recorder.running and not stops:
                if not machine.switch():
                    raise Error("the switch was turned off.")
                if not collector.store_next():
                    time.sleep(POLL_SECONDS)
        while collector.store_next():
            pass
    return 0
