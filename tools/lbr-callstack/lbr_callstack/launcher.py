# SPDX-License-Identifier: GPL-2.0
"""Start the command that is to be profiled, as the right user, once perf is ready for it."""

from __future__ import annotations

import argparse
import errno
import os
import pwd
import select
import shutil
import signal
import socket
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from . import Error, warn
from .output_file import caller

GRACE_SECONDS = 2
# The shell's status for a command that cannot be run.
EXIT_CANNOT_RUN = 126
READY = b"\0"
# We handle these even if our caller ignores them, as a shell's background job does SIGINT.
IGNORED = [number for number in (signal.SIGINT, signal.SIGTERM)
           if signal.getsignal(number) == signal.SIG_IGN]
SUDO_VARIABLES = ("SUDO_COMMAND", "SUDO_GID", "SUDO_HOME", "SUDO_UID", "SUDO_USER", "MAIL")


class User(NamedTuple):
    name: str
    uid: int
    gid: int
    home: str = "/"
    shell: str = "/bin/sh"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """sudo has made these variables describe root."""
        return {**{name: value for name, value in inherited.items() if name not in SUDO_VARIABLES},
                "HOME": self.home, "SHELL": self.shell, "USER": self.name, "LOGNAME": self.name}

    def become(self) -> None:
        os.initgroups(self.name, self.gid)
        os.setresgid(self.gid, self.gid, self.gid)
        os.setresuid(self.uid, self.uid, self.uid)


def user(text: str) -> User:
    """The type of --user: a name, or a user ID."""
    try:
        entry = pwd.getpwuid(int(text)) if text.isdecimal() else pwd.getpwnam(text)
    except (KeyError, OverflowError):
        raise argparse.ArgumentTypeError(f"there is no user '{text}'") from None
    return User(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir, entry.pw_shell)


def sudo_caller() -> User | None:
    ids = caller()
    if not ids:
        return None
    try:
        return user(str(ids.uid))._replace(gid=ids.gid)
    except argparse.ArgumentTypeError:
        # A user without an entry must not become root for that.
        return User(os.environ.get("SUDO_USER", str(ids.uid)), *ids)


def choose_user(wanted: User | None) -> User | None:
    """The user to change to, if that is another than ours."""
    chosen = wanted or sudo_caller()
    if not chosen or chosen.uid == os.geteuid():
        return None
    if os.geteuid():
        raise Error("--user needs root.")
    return chosen


class Command:
    """A child process that waits for start() before it executes the command."""

    def __init__(self, words: list[str], environment: Mapping[str, str], run_as: User | None,
                 output_to_stderr: bool) -> None:
        self.words, self.run_as = words, run_as
        self.environment = run_as.environment(environment) if run_as else environment
        self.output_to_stderr = output_to_stderr
        self.status: int | None = None

    def __enter__(self) -> Command:
        self.channel, its_channel = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            self.wait_and_execute(its_channel)
        its_channel.close()
        self.pidfd = os.pidfd_open(self.pid)
        answer = self.channel.recv(4096)
        if answer != READY:
            self.__exit__()
            raise Error(os.fsdecode(answer) or f"cannot start {self.words[0]}.")
        return self

    def prepare(self) -> str:
        """In the child: take on the command's identity, and find its file as that user."""
        # Python ignores the last two, and an ignored signal would stay so across exec.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_IGN if number in IGNORED else signal.SIG_DFL)
        if self.output_to_stderr:
            os.dup2(2, 1)
        if self.run_as:
            self.run_as.become()
        path = shutil.which(self.words[0])
        if not path:
            raise Error(f"{self.words[0]}: no such command, or " + (
                f"{self.run_as.name} may not run it. --user chooses another user."
                if self.run_as else "it may not be run."))
        return path

    def wait_and_execute(self, channel: socket.socket) -> NoReturn:
        """In the child, which must never return into the parent's code."""
        try:
            self.channel.close()
            try:
                path = self.prepare()
            except (Error, OSError) as error:
                channel.send(os.fsencode(str(error)))
            else:
                channel.send(READY)
                if channel.recv(1):
                    self.execute(path)
        finally:
            os._exit(EXIT_CANNOT_RUN)

    def execute(self, path: str) -> None:
        try:
            os.execve(path, self.words, self.environment)
        except OSError as error:
            # As in a shell, a file without "#!" is a shell script.
            if error.errno == errno.ENOEXEC:
                os.execve("/bin/sh", ["sh", path, *self.words[1:]], self.environment)
            warn(f"cannot run {path}: {error.strerror}")

    def start(self) -> None:
        if self.running():
            self.channel.send(READY)

    def running(self, wait_seconds: float = 0) -> bool:
        """Once this is false, self.status is the exit status, or minus the fatal signal."""
        if self.status is None and select.select([self.pidfd], [], [], wait_seconds)[0]:
            self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status is None

    def end(self) -> bool:
        """Ask the command to end, and say whether it has."""
        if self.running():
            os.kill(self.pid, signal.SIGTERM)
            os.kill(self.pid, signal.SIGCONT)
        return not self.running(GRACE_SECONDS)

    def __exit__(self, failure: object = None, *_: object) -> None:
        # A child that still waits for start() now exits.
        self.channel.close()
        if failure:
            self.end()
        os.close(self.pidfd)
