# SPDX-License-Identifier: GPL-2.0
"""Run collect's command for each profile, again and again until it succeeds."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from . import warn

# A profile has this attribute until the command has succeeded, so that a restart forgets none.
UNSENT = "user.lbr_callstack.unsent"


def is_unsent(path: Path) -> bool:
    try:
        return UNSENT in os.listxattr(path)
    except OSError:
        return False


class Uploads:
    """One command runs at a time. After a failure none does until the next profile is added."""

    def __init__(self, command: str, time_limit: float, stored: Iterable[Path]) -> None:
        self.command, self.time_limit = command, time_limit
        self.queue = deque(filter(is_unsent, stored) if command else ())
        self.paused = False
        self.running: tuple[subprocess.Popen[bytes], Path] | None = None
        # When on time.monotonic() the running command is killed.
        self.deadline = math.inf

    def add(self, paths: list[Path]) -> None:
        """They go before the older ones that have failed."""
        if not self.command:
            return
        for path in paths:
            with contextlib.suppress(OSError):
                os.setxattr(path, UNSENT, b"")
        self.queue = deque([*paths, *filter(Path.exists, self.queue)])
        self.paused = False

    def finish(self, process: subprocess.Popen[bytes], path: Path) -> None:
        self.running, self.deadline = None, math.inf
        if process.poll() == 0:
            with contextlib.suppress(OSError):
                os.removexattr(path, UNSENT)
            return
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            failure = f"took more than {self.time_limit:g} s, and was killed"
        else:
            failure = f"exited with status {process.returncode}"
        warn(f"the command for {path.name} {failure}. It will be tried again.")
        self.queue.append(path)
        self.paused = True

    def advance(self) -> None:
        """It does not wait. Call it when a child has ended, and at the deadline."""
        if self.running and (self.running[0].poll() is not None
                             or time.monotonic() >= self.deadline):
            self.finish(*self.running)
        while self.queue and not self.running and not self.paused:
            path = self.queue.popleft()
            if not path.exists():
                continue
            try:
                self.running = subprocess.Popen(
                    ["/bin/sh", "-c", self.command, "sh", path.absolute()],
                    stdin=subprocess.DEVNULL, start_new_session=True), path
                self.deadline = time.monotonic() + self.time_limit
            except OSError as error:
                warn(f"cannot start the command for {path.name}: {error.strerror}")
                self.queue.append(path)
                self.paused = True

    def drain(self) -> None:
        """Before collect ends. It starts no command after the time limit of one has passed."""
        end = time.monotonic() + self.time_limit
        self.advance()
        while self.running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.running[0].wait(self.deadline - time.monotonic())
            self.paused |= time.monotonic() >= end
            self.advance()
