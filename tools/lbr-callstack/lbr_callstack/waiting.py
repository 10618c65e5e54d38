# SPDX-License-Identifier: GPL-2.0
"""The chains of threads that are asleep, taken without a signal, a stop or a wake-up."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import MARKER, Error, processes
from .processes import Task
from .reader import Chain

# Write a thread's ID to it, and read back that thread's user chain. It is root's alone.
INTERFACE = "/proc/lbr_callstack_stack"
CHAIN_BYTES = 1 << 20
KERNEL_FRAME = re.compile(r"^\[<\w+>\] ([^+\s]+)", re.MULTILINE)
# How often a thread that has just woken is looked at again.
ATTEMPTS = 3


class Sleeper(NamedTuple):
    thread: Task
    chain: Chain


def is_asleep(thread: Task) -> bool:
    return thread.state != "R"


def still_asleep(threads: list[Task]) -> list[Task]:
    return [now for thread in threads if (now := processes.task(thread.tid)) and is_asleep(now)]


class Inspector:
    def __enter__(self) -> Inspector:
        try:
            self.interface = os.open(INTERFACE, os.O_RDWR)
        except PermissionError:
            raise Error("only root may see the chain of a thread that waits.") from None
        except FileNotFoundError:
            raise Error(f"{INTERFACE} is missing: the loaded module is older than this command, "
                        "or /proc does not show it.") from None
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.interface)

    def user_chain(self, tid: int) -> list[int] | None:
        """None, if the thread runs or is gone."""
        try:
            os.write(self.interface, b"%d" % tid)
        except OSError as error:
            if error.errno == errno.ENODEV:
                raise Error("the switch was turned off.") from None
            # The module does not unwind 32-bit threads.
            return [MARKER] if error.errno == errno.EOPNOTSUPP else None
        return [int(line, 16) for line in os.pread(self.interface, CHAIN_BYTES, 0).split()]

    def look_once(self, threads: list[Task]) -> Iterator[Sleeper]:
        """At threads of one process. Both halves of a chain must come from the same sleep."""
        kernel = processes.patiently(processes.read(f"/proc/{thread.tid}/stack")
                                     for thread in threads)
        for thread, text in zip(threads, kernel + [""] * len(threads)):
            user = self.user_chain(thread.tid)
            now = processes.task(thread.tid)
            if user and now and is_asleep(now) and now.switches == thread.switches:
                functions = KERNEL_FRAME.findall(text)
                yield Sleeper(thread, Chain(thread.pid, thread.tid, functions, user))

    def look(self, threads: list[Task]) -> list[Sleeper]:
        """At threads of one process, as they are now."""
        found: dict[int, Sleeper] = {}
        for _ in range(ATTEMPTS):
            asleep = still_asleep([thread for thread in threads if thread.tid not in found])
            if asleep:
                found.update((each.thread.tid, each) for each in self.look_once(asleep))
        return list(found.values())

    def fetch_tables(self, threads: list[Task]) -> None:
        """A first look waits for the unwind tables that it needs, so that later ones are quick."""
        for thread in threads:
            self.user_chain(thread.tid)


class EarlierWaits:
    """The waits that are under way when a recording begins. perf sees a wait only as it begins.

    The threads are listed before perf starts. It may miss one that is created meanwhile, whose
    wait would then seem never to end.
    """

    def __init__(self, pids: list[int], resources: contextlib.ExitStack) -> None:
        self.processes = list(map(processes.threads, pids))
        self.inspector: Inspector | None = None
        self.why_no_chains = ""
        try:
            self.inspector = resources.enter_context(Inspector())
        except Error as error:
            self.why_no_chains = str(error)
            return
        for threads in self.processes:
            self.inspector.fetch_tables(threads)

    def chains(self) -> Iterator[Chain]:
        """Once perf runs. The reader only counts a chain that has no frames."""
        for threads in self.processes:
            if self.inspector:
                yield from (sleeper.chain for sleeper in self.inspector.look(threads))
            else:
                yield from (Chain(each.pid, each.tid, [], []) for each in still_asleep(threads))
