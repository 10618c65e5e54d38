# SPDX-License-Identifier: GPL-2.0
"""Make sure that the module works during a recording, and leave the switch as it was."""

from __future__ import annotations

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from . import MODULE, Error
from .causes import Cause, find_problems
from .machine import ADMIN_PATH, Machine
from .status import describe_causes

# Recordings may overlap, and only the last may turn the switch off. Each holds
# a shared lock on "users". "borrowed" exists while one of them, or one that was
# killed, owes that. "turn" orders their arrivals and departures.
STATE = Path("/run/lbr-callstack")
CURED_BY_ENABLE = ("module_not_loaded", "switch_off")


def refuse(problems: list[Cause], hint: str = "") -> None:
    if problems:
        lines = describe_causes("Cause:", (problem._asdict() for problem in problems))
        raise Error("\n".join(["this would not give whole call chains.", *lines]) + hint)


def load() -> None:
    # enable=0 overrides modprobe.d, so that the switch is ours to turn off.
    result = subprocess.run(["modprobe", MODULE, "enable=0"], env=ADMIN_PATH, capture_output=True,
                            text=True)
    if result.returncode:
        raise Error(f"{result.stderr.strip()}\n'sudo dmesg' names the cause. For a rejected key, "
                    "see SECURE BOOT in 'man lbr-callstack'.")


def set_switch(machine: Machine, value: int) -> None:
    try:
        (machine.root / machine.switch_file()).write_text(str(value))
    except OSError as error:
        raise Error(f"cannot write {value} to /{machine.switch_file()}: {error.strerror}. "
                    "'sudo dmesg' may name the cause.") from None


@contextlib.contextmanager
def locked(name: str, kind: int) -> Iterator[IO[str]]:
    with open(STATE / name, "w") as file:
        fcntl.flock(file, kind)
        yield file


def borrow(machine: Machine) -> None:
    with locked("turn", fcntl.LOCK_EX):
        if not machine.loaded:
            load()
        if not machine.switch():
            (STATE / "borrowed").touch()
            set_switch(machine, 1)


def give_back(machine: Machine, users: IO[str]) -> None:
    with locked("turn", fcntl.LOCK_EX), users, contextlib.suppress(BlockingIOError):
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (STATE / "borrowed").exists():
            if machine.loaded:
                set_switch(machine, 0)
            (STATE / "borrowed").unlink()


def check(machine: Machine, enable: bool) -> None:
    problems = find_problems(machine)
    curable = any(problem.cause in CURED_BY_ENABLE for problem in problems)
    if not enable:
        refuse(problems, "\n\nOr run this as root with --enable." if curable else "")
    elif os.geteuid():
        refuse(problems, "\n\n--enable needs root." if curable else "")
    else:
        refuse([problem for problem in problems if problem.cause not in CURED_BY_ENABLE])


@contextlib.contextmanager
def working(machine: Machine, enable: bool) -> Iterator[None]:
    if not enable or os.geteuid():
        yield
        return
    STATE.mkdir(mode=0o700, exist_ok=True)
    with locked("users", fcntl.LOCK_SH) as users:
        try:
            borrow(machine)
            yield
        finally:
            give_back(machine, users)
