# SPDX-License-Identifier: GPL-2.0
"""In a guest: 'sudo lbr-callstack record --enable' leaves the kernel as it found it."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from common import (AS_NOBODY, SWITCH, expect, parse_folded, provide_commands, sh, share,
                    wait_until)

MAX_STACK = Path("/proc/sys/kernel/perf_event_max_stack")
RECORD = "lbr-callstack record --enable -o out.folded"
AS_FOUND = (False, "127\n")


def state():
    return SWITCH.exists(), MAX_STACK.read_text()


@pytest.fixture(autouse=True)
def unloaded(scratch_directory):
    provide_commands()
    sh("modprobe -r lbr_callstack")
    assert state() == AS_FOUND


@contextlib.contextmanager
def during(profiler, name):
    """The profiler's command runs until this context ends."""
    script = f"./program 3; touch {name}; while [ -e {name} ]; do sleep 1; done"
    with subprocess.Popen([*profiler.split(), "sh", "-c", script]) as job:
        try:
            wait_until(lambda: Path(name).exists() or job.poll(), seconds=600)
            yield
            Path(name).unlink()
        except BaseException:
            job.terminate()
            raise
    assert job.returncode == 0


def test_sudo_and_a_deep_chain():
    Path("/etc/sudoers.d/nobody").write_text("nobody ALL=NOPASSWD:SETENV: ALL\n")
    sh(f"""chmod a+x ../.. ..; chmod 777 .
           {AS_NOBODY} sudo DEPTH=300 {RECORD} -- sh -c 'touch ran; ./program'""")
    assert sh("stat -c %U ran out.folded") == "nobody\nnobody\n" and state() == AS_FOUND
    stacks = parse_folded(Path("out.folded").read_text())
    assert share(stacks, ";_start;.*;main(;serve){301};compute;mix$", among=";mix$") > 0.9


def test_two_at_once():
    with contextlib.ExitStack() as first:
        first.enter_context(during(RECORD, "first"))
        with during(RECORD, "second"):
            first.close()
            assert state() == (True, "1024\n") and SWITCH.read_text() == "1\n"
    assert state() == AS_FOUND


def test_beside_another_profiler(capfd):
    other = "perf record -q -g -e cpu-clock -F 19 -o /dev/null"
    with during(other, "other"):
        expect("chains end at 127 frames.*another profiler", sh(f"{RECORD} ./program"))
    with contextlib.ExitStack() as ours:
        ours.enter_context(during(RECORD, "ours"))
        with during(other, "other"):
            ours.close()
    expect("stays at 1024.*another profiler", capfd.readouterr().err)
    assert state() == (False, "1024\n")
    sh(f"{RECORD} ./program")
    assert state() == AS_FOUND
