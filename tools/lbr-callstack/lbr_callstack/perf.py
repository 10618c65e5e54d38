# SPDX-License-Identifier: GPL-2.0
"""Run stock perf."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from . import Error

PR_SET_PDEATHSIG = 1
LINES_OF_COMPLAINT = 12
SECONDS_TO_END = 60


def failure(job: str, log: IO[bytes]) -> Error:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().partition("\n Usage:")[0].splitlines()
    return Error("\n    ".join([f"perf {job} failed:",
                                *[*filter(None, lines)][-LINES_OF_COMPLAINT:]]))


def script_fields() -> set[str]:
    """Asked for, since a distribution's version number does not tell."""
    text = subprocess.run(["perf", "script", "-h"], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True).stdout
    return set(text.partition("Fields: ")[2].partition("\n")[0].split(","))


def output(job: str, data: Path, *arguments: str) -> Iterator[str]:
    # The absolute path, since perf takes "-" for standard input.
    with tempfile.TemporaryFile() as log, subprocess.Popen(
            ["perf", job, "-i", data.absolute(), *arguments], stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=log, encoding="utf-8",
            errors="surrogateescape") as process:
        assert process.stdout
        yield from process.stdout
        if process.wait():
            raise failure(job, log)


class Sampler:
    """A 'perf record' that writes to a pipe, and takes commands from another.

    Its @arguments hold either -a, or -p and a list.
    """

    def __init__(self, arguments: Sequence[str]) -> None:
        self.targets = "all" if "-a" in arguments else arguments[arguments.index("-p") + 1]
        self.log = tempfile.TemporaryFile()
        (data, its_data), (its_orders, orders), (answers, its_answers) = (
            os.pipe() for _ in range(3))
        # These are for the reader, and whoever starts that closes them here.
        self.pipes = data, orders, answers
        # Build IDs come with each mapping, so that files of one name in different containers
        # stay apart, and nothing is copied to ~/.debug. The reader compares times with its own,
        # and lists the running processes itself.
        command = ["perf", "record", "-o", "-", "--buildid-mmap", "--no-buildid", "--no-bpf-event",
                   "-k", "CLOCK_MONOTONIC", f"--control=fd:{its_orders},{its_answers}",
                   "--synth=cgroup" if "--all-cgroups" in arguments else "--synth=no", *arguments]
        prctl = ctypes.CDLL(None).prctl
        try:
            # In a session of its own it gets no Ctrl-C, so we alone decide when it ends.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=its_data, stderr=self.log,
                pass_fds=(its_orders, its_answers), start_new_session=True,
                preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGINT))
        finally:
            for fd in (its_data, its_orders, its_answers):
                os.close(fd)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(SECONDS_TO_END)
        self.process.kill()
        self.process.wait()

    def failure(self) -> Error | None:
        """Of a perf that has ended."""
        status = self.process.returncode
        if status in (0, -signal.SIGINT):
            return None
        if status < 0:
            return Error(f"perf record was killed: {signal.strsignal(-status)}.")
        return failure("record", self.log)

    def close(self) -> None:
        self.stop()
        self.log.close()
