# SPDX-License-Identifier: GPL-2.0
"""Run the reader, and talk to it. reader/main.c describes its options and commands."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Sequence

from . import Error, perf, programs


class Connection:
    def __init__(self, options: Sequence[str], fds: Sequence[int] = (), subject: str = "") -> None:
        """The reader's complaints are about @subject."""
        self.subject = subject
        # In a session of its own it gets no Ctrl-C, which is for ending the recording.
        self.process = subprocess.Popen([programs.reader(), *options], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, pass_fds=fds,
                                        start_new_session=True)
        assert self.process.stdin and self.process.stdout
        self.commands, self.replies = self.process.stdin, self.process.stdout

    @classmethod
    def to(cls, sampler: perf.Sampler, options: Sequence[str], raw: int = -1) -> Connection:
        """The reader writes all that comes from @sampler to the file descriptor @raw."""
        fds = [*sampler.pipes, raw]
        try:
            return cls([f"--perf={' '.join(map(str, fds))} {sampler.targets}", *options],
                       [fd for fd in fds if fd >= 0])
        finally:
            for fd in sampler.pipes:
                os.close(fd)

    def send(self, *words: object) -> None:
        # If the reader has ended, receive() says why.
        with contextlib.suppress(BrokenPipeError):
            self.commands.write(os.fsencode(" ".join(map(str, words)) + "\n"))
            self.commands.flush()

    def receive(self, *wanted: str,
                on_progress: Callable[[str], None] = lambda text: None) -> tuple[str, str]:
        """The next message that begins with one of the @wanted words, and the rest of it."""
        for line in self.replies:
            word, _, text = line.rstrip(b"\n").decode(errors="surrogateescape").partition(" ")
            if word in wanted and line.endswith(b"\n"):
                return word, text
            if word == "error":
                raise Error(f"{self.subject}: " * bool(self.subject) + text)
            if word == "progress":
                on_progress(text)
        status = self.process.wait()
        raise Error(f"{programs.READER} " + (f"was killed: {signal.strsignal(-status)}."
                                             if status < 0 else f"exited with status {status}."))

    def close(self, seconds_to_end: float = 0) -> None:
        """Given time, it first takes what is left from a perf that has ended."""
        with contextlib.suppress(BrokenPipeError):
            self.commands.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds_to_end)
        self.process.kill()
        self.process.wait()
        self.replies.close()
