# SPDX-License-Identifier: GPL-2.0
"""What /proc says about other processes, without ever waiting for one that is stuck.

A task's "status" takes none of its locks. "maps", "cmdline" and "environ" wait for its
mmap lock, and "stack" and "stat" for the end of an exec, so those are read by patiently().
"""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from . import Error

# A read that has taken this long is waiting for a lock that a stuck task holds.
STUCK_SECONDS = 1
MAPPING = re.compile(r"^(\w+)-(\w+) ..x. (\w+) (\w+):(\w+) (\d+) *(.*)$", re.MULTILINE)

Item = TypeVar("Item")


class Task(NamedTuple):
    """A thread, or a process as its first thread shows it."""
    pid: int
    tid: int
    name: str
    status: dict[str, str]

    @property
    def state(self) -> str:
        """The letter that ps shows."""
        return self.status["State"][0]

    @property
    def has_memory(self) -> bool:
        """Kernel threads and zombies have none."""
        return "VmSize" in self.status

    @property
    def switches(self) -> int:
        return (int(self.status["voluntary_ctxt_switches"])
                + int(self.status["nonvoluntary_ctxt_switches"]))

    @property
    def own_pid(self) -> int:
        """The process's ID in its own PID namespace."""
        return int(self.status.get("NStgid", str(self.pid)).split()[-1])


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    device: int
    inode: int
    path: str


def read(path: str) -> str:
    """Nothing, if the task is gone or closed to us."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def numbered_entries(path: str) -> list[int]:
    try:
        return sorted(int(name) for name in os.listdir(path) if name.isdecimal())
    except OSError:
        return []


def patiently(items: Iterable[Item]) -> list[Item]:
    """Take @items on another thread, and give up on the rest once one of them is stuck.

    These waits in the kernel are killable, so the thread does not delay our exit.
    """
    taken: list[Item] = []

    def take() -> None:
        for item in items:
            taken.append(item)

    reader = threading.Thread(target=take, daemon=True)
    reader.start()
    while reader.is_alive():
        count = len(taken)
        reader.join(STUCK_SECONDS)
        # On a busy machine it may only be slow.
        status = read(f"/proc/self/task/{reader.native_id}/status")
        if count == len(taken) and "State:\tD" in status:
            break
    return taken[:]


def task(tid: int) -> Task | None:
    lines = read(f"/proc/{tid}/task/{tid}/status").split("\n")[:-1]
    status = {key: value for key, _, value in (line.partition(":\t") for line in lines)}
    if not status:
        return None
    return Task(int(status["Tgid"]), tid, read(f"/proc/{tid}/task/{tid}/comm")[:-1], status)


def threads(pid: int) -> list[Task]:
    """Those that can run user code. The first may have ended before the others."""
    return [thread for thread in map(task, numbered_entries(f"/proc/{pid}/task"))
            if thread and thread.has_memory]


def existing(ids: Iterable[int]) -> list[int]:
    """The processes that the user means by @ids, which may be those of threads."""
    pids = []
    for number in ids:
        found = task(number)
        if not found:
            raise Error(f"there is no process {number}.")
        pids.append(found.pid)
    return list(dict.fromkeys(pids))


def all_processes() -> Iterator[Task]:
    return filter(None, map(task, numbered_entries("/proc")))


def descendants(pids: list[int]) -> list[int]:
    """Those that still run. We may be among them, and leave out ourselves and our children."""
    children = defaultdict(list)
    for process in all_processes():
        if process.pid not in (*pids, os.getpid()) and (
                process.state != "Z" or int(process.status["Threads"]) > 1):
            children[int(process.status["PPid"])].append(process.pid)
    family = list(pids)
    for pid in family:
        family += children.pop(pid, [])
    return family[len(pids):]


def is_ours(pid: int) -> bool:
    """/proc shows root as the owner of a process that its own user may not trace."""
    with contextlib.suppress(OSError):
        return os.stat(f"/proc/{pid}/status").st_uid == os.geteuid()
    return False


def is_locked(pid: int) -> bool:
    """Whether a stuck thread holds the address space. perf would wait for it."""
    return any(code_mappings(thread.tid) is None for thread in threads(pid)[:1])


def code_mappings(tid: int) -> list[Mapping] | None:
    """None, if the address space is locked."""
    for text in patiently(map(read, [f"/proc/{tid}/maps"])):
        return [Mapping(int(start, 16), int(end, 16), int(offset, 16),
                        os.makedev(int(major, 16), int(minor, 16)), int(inode), path)
                for start, end, offset, major, minor, inode, path in MAPPING.findall(text)]
    return None
