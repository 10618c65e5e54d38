# SPDX-License-Identifier: GPL-2.0
"""Make sure that the module works during a recording, and leave the machine as it was.

Recordings with --enable may overlap, and only the last to end may undo what any of them
changed. Each holds a shared lock on the file "users" in STATE, and the lock on "turn"
orders their arrivals and departures. Each change has a file there from before it is made
until it is undone, so the next recording also cleans up after one that was killed.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from . import MODULE, Error, warn
from .causes import Cause, find_problems
from .machine import ADMIN_PATH, SWITCH, SYSFS, Machine
from .status import describe_causes

STATE = Path("/run/lbr-callstack")
# These two hold the identity of the loaded module that they are about.
LOADED_BY_US, SWITCHED_ON_BY_US = STATE / "loaded", STATE / "borrowed"
# This holds the earlier value of the sysctl.
RAISED_BY_US = STATE / "max_stack"

MAX_STACK = "proc/sys/kernel/perf_event_max_stack"
RAISED_MAX_STACK = 1024
# The module is busy while it reads an unwind table.
UNLOAD_SECONDS, UNLOAD_POLL_SECONDS = 3, 0.1
CURED_BY_ENABLE = ("module_not_loaded", "switch_off")


def refuse(problems: list[Cause], hint: str = "") -> None:
    if problems:
        lines = describe_causes("Cause:", (problem._asdict() for problem in problems))
        raise Error("\n".join(["this would not give whole call chains.", *lines]) + hint)


def check(machine: Machine, enable: bool) -> None:
    problems = find_problems(machine)
    curable = any(problem.cause in CURED_BY_ENABLE for problem in problems)
    if not enable:
        refuse(problems, "\n\nOr run this as root with --enable." if curable else "")
    elif os.geteuid():
        refuse(problems, "\n\n--enable needs root." if curable else "")
    else:
        refuse([problem for problem in problems if problem.cause not in CURED_BY_ENABLE])


def modprobe(*arguments: str) -> str:
    """Return its complaint, if it failed. In a session of its own, Ctrl-C does not reach it."""
    result = subprocess.run(["modprobe", *arguments], env=ADMIN_PATH, capture_output=True,
                            text=True, start_new_session=True)
    return (result.stderr.strip() or "modprobe failed.") if result.returncode else ""


def module_identity(machine: Machine) -> str:
    """sysfs gives the module's directory a new inode number at each load."""
    return str((machine.root / SYSFS).stat().st_ino) if machine.loaded else ""


def is_owed(change: Path, machine: Machine) -> bool:
    """Not if somebody has loaded the module anew since we made the @change."""
    return machine.loaded and change.exists() and change.read_text() == module_identity(machine)


def load(machine: Machine) -> None:
    # enable=0 overrides modprobe.d, so that the switch is ours to turn off.
    complaint = modprobe(MODULE, "enable=0")
    if complaint:
        raise Error(f"{complaint}\n'sudo dmesg' names the cause. For a rejected key, "
                    "see SECURE BOOT in 'man lbr-callstack'.")
    LOADED_BY_US.write_text(module_identity(machine))


def unload() -> None:
    deadline = time.monotonic() + UNLOAD_SECONDS
    while complaint := modprobe("-r", MODULE):
        if time.monotonic() > deadline:
            warn(f"the module stays loaded, with its switch off, until the next run with --enable "
                 f"or 'sudo modprobe -r {MODULE}'. {complaint}")
            return
        time.sleep(UNLOAD_POLL_SECONDS)
    LOADED_BY_US.unlink()


def set_switch(machine: Machine, value: int) -> None:
    try:
        (machine.root / SWITCH).write_text(str(value))
    except OSError as error:
        raise Error(f"cannot write {value} to /{SWITCH}: {error.strerror}. "
                    "'sudo dmesg' may name the cause.") from None


def set_max_stack(machine: Machine, value: int) -> str:
    """Return why that failed, if it did."""
    try:
        (machine.root / MAX_STACK).write_text(str(value))
    except OSError as error:
        return ("another profiler is taking call chains" if error.errno == errno.EBUSY
                else str(error.strerror))
    return ""


def raise_max_stack(machine: Machine) -> None:
    found = machine.number(MAX_STACK) or 0
    if found < RAISED_MAX_STACK:
        RAISED_BY_US.write_text(str(found))
        if obstacle := set_max_stack(machine, RAISED_MAX_STACK):
            RAISED_BY_US.unlink()
            warn(f"chains end at {found} frames, since kernel.perf_event_max_stack cannot be "
                 f"raised: {obstacle}.")


def restore_max_stack(machine: Machine) -> None:
    # Any other value is one that the administrator has chosen since.
    if RAISED_BY_US.exists() and machine.number(MAX_STACK) == RAISED_MAX_STACK:
        earlier = int(RAISED_BY_US.read_text())
        if obstacle := set_max_stack(machine, earlier):
            warn(f"kernel.perf_event_max_stack stays at {RAISED_MAX_STACK} for now: {obstacle}. "
                 f"The next run with --enable puts it back to {earlier}.")
            return
    RAISED_BY_US.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(name: str, kind: int) -> Iterator[IO[str]]:
    with open(STATE / name, "w") as file:
        fcntl.flock(file, kind)
        yield file


def make_changes(machine: Machine, deep: bool) -> None:
    if deep:
        raise_max_stack(machine)
    if not machine.loaded:
        load(machine)
    if not machine.switch():
        SWITCHED_ON_BY_US.write_text(module_identity(machine))
        set_switch(machine, 1)


def undo_changes(machine: Machine) -> None:
    if is_owed(SWITCHED_ON_BY_US, machine):
        set_switch(machine, 0)
    SWITCHED_ON_BY_US.unlink(missing_ok=True)
    # If the switch is still on, somebody else turned it on and wants the module.
    if is_owed(LOADED_BY_US, machine) and not machine.switch():
        unload()
    else:
        LOADED_BY_US.unlink(missing_ok=True)
    restore_max_stack(machine)


@contextlib.contextmanager
def working(machine: Machine, enable: bool, deep: bool = False) -> Iterator[None]:
    """With @enable, the switch is on within this context. @deep also raises the depth limit."""
    if not enable or os.geteuid():
        yield
        return
    STATE.mkdir(mode=0o700, exist_ok=True)
    with locked("users", fcntl.LOCK_SH) as users:
        try:
            with locked("turn", fcntl.LOCK_EX):
                make_changes(machine, deep)
            yield
        finally:
            # "users" is closed within our turn, so that the next to leave finds itself alone.
            with locked("turn", fcntl.LOCK_EX), users, contextlib.suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                undo_changes(machine)
