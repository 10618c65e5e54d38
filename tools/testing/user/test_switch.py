# SPDX-License-Identifier: GPL-2.0
"""What --enable changes and puts back, on a machine that is only a directory.

test_enable.py has the kernel's side of it.
"""

import contextlib
import errno
import os
from pathlib import Path

import pytest

from lbr_callstack import Error, switch
from lbr_callstack.machine import SYSFS, Machine

SWITCH, MAX_STACK = Path(switch.SWITCH), Path(switch.MAX_STACK)
AS_FOUND = (None, 127)
IN_USE = (1, 1024)


class Kernel:
    def __init__(self):
        self.refuses_module = self.module_busy = self.profiler_runs = False
        self.unloads = 0

    def modprobe(self, *arguments):
        if arguments[0] != "-r":
            if self.refuses_module:
                return "Key was rejected by service"
            os.makedirs(SYSFS)
            SWITCH.write_text(arguments[1][-1])
        elif self.module_busy:
            return "Module lbr_callstack is in use."
        else:
            # Kept, so that the next load gets another inode number, as in sysfs.
            self.unloads += 1
            os.rename(SYSFS, f"unloaded-{self.unloads}")
        return ""


@pytest.fixture(autouse=True)
def kernel(scratch_directory, monkeypatch):
    kernel, write_text = Kernel(), Path.write_text

    def write_unless_busy(path, text):
        if path.name == MAX_STACK.name and kernel.profiler_runs:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        write_text(path, text)

    MAX_STACK.parent.mkdir(parents=True)
    MAX_STACK.write_text("127")
    for name in ("STATE", "LOADED_BY_US", "SWITCHED_ON_BY_US", "RAISED_BY_US"):
        monkeypatch.setattr(switch, name, getattr(switch, name).relative_to("/run"))
    monkeypatch.setattr(switch, "modprobe", kernel.modprobe)
    monkeypatch.setattr(switch, "UNLOAD_SECONDS", 0)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(Path, "write_text", write_unless_busy)
    return kernel


def state():
    return int(SWITCH.read_text()) if SWITCH.exists() else None, int(MAX_STACK.read_text())


def recording():
    return switch.working(Machine(Path.cwd()), True, deep=True)


def record():
    with recording():
        assert state() == IN_USE


def record_and_be_killed():
    child = os.fork()
    if not child:
        try:
            with recording():
                os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and state() == IN_USE


@pytest.mark.parametrize("found", (None, 0, 1))
def test_the_machine_is_left_as_found(kernel, found):
    if found is not None:
        kernel.modprobe("lbr_callstack", f"enable={found}")
    record()
    assert state() == (found, 127)


def test_a_higher_limit_is_kept():
    MAX_STACK.write_text("4096")
    with recording():
        assert state() == (1, 4096)
    assert state() == (None, 4096)


@pytest.mark.parametrize("order", ((0, 1), (1, 0)))
def test_the_last_of_two_puts_everything_back(order):
    recordings = [contextlib.ExitStack(), contextlib.ExitStack()]
    for each in recordings:
        each.enter_context(recording())
    for index, wanted in zip(order, (IN_USE, AS_FOUND)):
        recordings[index].close()
        assert state() == wanted


def test_a_refused_module_changes_nothing(kernel):
    kernel.refuses_module = True
    with pytest.raises(Error, match="SECURE BOOT"):
        record()
    assert state() == AS_FOUND


def test_the_next_cleans_up_after_one_that_was_killed():
    record_and_be_killed()
    record()
    assert state() == AS_FOUND


def test_what_the_administrator_chose_since_is_kept(kernel):
    record_and_be_killed()
    kernel.modprobe("-r", "lbr_callstack")
    kernel.modprobe("lbr_callstack", "enable=1")
    MAX_STACK.write_text("2000")
    with recording():
        pass
    assert state() == (1, 2000)


def test_what_is_busy_is_put_back_the_next_time(kernel, capsys):
    with recording():
        kernel.module_busy = kernel.profiler_runs = True
    assert state() == (0, 1024)
    text = capsys.readouterr().err
    assert "stays loaded" in text and "another profiler" in text and "back to 127" in text
    kernel.module_busy = kernel.profiler_runs = False
    record()
    assert state() == AS_FOUND


def test_another_profiler_keeps_the_limit_low(kernel, capsys):
    kernel.profiler_runs = True
    with recording():
        assert state() == (1, 127)
    assert state() == AS_FOUND
    assert "chains end at 127 frames" in capsys.readouterr().err
