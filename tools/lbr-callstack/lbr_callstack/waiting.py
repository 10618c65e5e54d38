# SPDX-License-Identifier: GPL-2.0
"""The chains of threads that are asleep, taken without a signal, a stop or a wake-up."""

from __future__ import annotations

import errno
import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from . import MARKER, Error, processes
from .machine import Machine
from .processes import Task
from .reader import Chain

# Write a thread's ID to it, and read back that thread's user chain. It is root's alone.
INTERFACE = "/proc/lbr_callstack_stack"
CHAIN_BYTES = 1 << 20
KERNEL_FRAME = re.compile(r"^\[<\w+>\] ([^+\s]+)", re.MULTILINE)
# How often a thread that has just woken is looked at again.
ATTEMPTS = 3
# How long cut chains may wait for the module to read the unwind tables that they asked for.
TABLE_SECONDS, TABLE_POLL_SECONDS = 3, 0.05


class Sleeper(NamedTuple):
    thread: Task
    chain: Chain


def is_asleep(thread: Task) -> bool:
    return thread.state != "R"


class Inspector:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine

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

    def look(self, pid: int) -> list[Sleeper]:
        found: dict[int, Sleeper] = {}
        threads = processes.threads(pid)
        for _ in range(ATTEMPTS):
            asleep = list(filter(is_asleep, threads))
            if asleep:
                found.update((each.thread.tid, each) for each in self.look_once(asleep))
            missed = (processes.task(thread.tid) for thread in threads if thread.tid not in found)
            threads = list(filter(None, missed))
        return list(found.values())

    def fetch_tables(self, pids: list[int]) -> None:
        """Have the module read the tables that these processes' chains need.

        A chain asks for a missing table and is cut there, so each look may get one file further.
        """
        cut = [thread.tid for pid in pids for thread in processes.threads(pid) if is_asleep(thread)]
        deadline = time.monotonic() + TABLE_SECONDS
        while cut and time.monotonic() < deadline:
            reads = self.machine.counter("table_reads")
            cut = [tid for tid in cut if MARKER in (self.user_chain(tid) or ())]
            time.sleep(TABLE_POLL_SECONDS)
            if (reads == self.machine.counter("table_reads")
                    and not self.machine.counter("table_reads_pending")):
                break
