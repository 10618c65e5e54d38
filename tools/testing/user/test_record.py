# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'record' with real perf, and a stand-in for the module's sysfs.

test_quick_start.py has the module itself.
"""

import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from common import (AS_SUDO, BUSY, FRAME_POINTERS, background, compile_program, expect,
                    parse_folded, running, sh, share, stand_in_module, unwrapped, wait_until)
from common import STAND_IN_SWITCH as SWITCH

RECORD = "./lbr-callstack record -e cpu-clock -F 2000 -o out.folded"


@pytest.fixture(autouse=True)
def stand_in(scratch_directory):
    stand_in_module()
    sh(f"cp {compile_program('program', FRAME_POINTERS)} .")
    yield
    assert not os.listdir("tmp")


def stacks(name="out.folded"):
    return parse_folded(Path(name).read_text())


def start(command):
    """The tests may run under nohup, whose ignored SIGHUP the job would inherit."""
    job = subprocess.Popen(["env", "--default-signal=HUP", "sh", "-c", f"exec {command}"],
                           stderr=subprocess.PIPE, text=True, start_new_session=True)
    expect("^Recording", job.stderr.readline())
    return job


def test_a_command_keeps_its_streams_and_status():
    text = sh(f"{RECORD} -- sh -c './program; cat; echo \"$1\" >&2; exit 3' sh '$a b'", 3, "in\n")
    expect(r"(?s)\nin\n\$a b\n.*status 3.*samples of cpu-clock.*Wrote out.folded\n$", text)
    assert share(stacks(), f"^program;.*{BUSY}") > 0.5


def test_a_running_process_for_a_time():
    with background("echo $$ >pid; exec ./program 1000000"):
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        expect(r"in 0\.[5-9] s", sh(f"{RECORD} -p \"$(cat pid)\" -d 0.5s; kill -0 $(cat pid)"))
    assert share(stacks(), BUSY) > 0.5


def test_it_ends_with_its_target():
    sh(f"./program 300 & timeout 60 {RECORD} -p $!")
    assert share(stacks(), BUSY) > 0.5


def test_off_cpu():
    text = sh("./lbr-callstack record --off-cpu -o out.folded -- ./program 100")
    asleep = sum(weight for stack, weight in stacks().items() if "nanosleep" in stack) / 1e9
    assert 0.45 < asleep < float(re.search(r"in ([\d.]+) s", text)[1]) + 0.05, text


@pytest.mark.parametrize("number", (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
def test_a_signal_ends_the_recording_and_restores_the_switch(number):
    SWITCH.write_text("0")
    job = start(f"{RECORD} --enable -- ./program 1000000")
    assert SWITCH.read_text() == "1"
    time.sleep(0.3)
    os.killpg(job.pid, number)
    assert job.wait(60) == 0 and SWITCH.read_text() == "0"
    assert share(stacks(), BUSY) > 0.5


def test_the_last_of_overlapping_recordings_turns_the_switch_off():
    SWITCH.write_text("0")
    jobs = [start(f"{RECORD} --enable -- ./program 1000000") for _ in range(2)]
    for job, switch in zip(jobs, "10"):
        job.terminate()
        job.wait(60)
        assert SWITCH.read_text() == switch
    SWITCH.write_text("1")
    sh(f"{RECORD} --enable ./program")
    assert SWITCH.read_text() == "1"


def test_progress_on_a_terminal():
    terminal, its_end = pty.openpty()
    subprocess.run(f"TERM=xterm {RECORD} -d 0.7 ./program 1000000", shell=True, stderr=its_end,
                   check=True)
    expect(r"Recording: \d s, [\d.]+ MB\r", os.read(terminal, 4096).decode())


@pytest.mark.parametrize("arguments, status, wanted", (
    ("", 2, "say what to profile"),
    ("-a -d 0", 2, "not a time"),
    ("-p 1,x", 2, "'x' is not a whole number"),
    ("-p 999999999", 1, "no process 999999999"),
    ("./absent", 1, "absent: no such command"),
    ("--off-cpu -a", 2, "do not apply"),
    ("--wall touch ran", 2, "do not apply"),
    ("--user nobody-at-all touch ran", 2, "there is no user 'nobody-at-all'"),
    ("--call-graph lbr touch ran", 1, "needs the LBR ring"),
    ("-o a.png touch ran", 1, "must end in"),
    ("-e nonsense touch ran", 1, "(?s)perf record failed.*nonsense"),
    ("-e alignment-faults true", 1, "no sample was taken")))
def test_a_failure_changes_nothing(arguments, status, wanted):
    Path("out.folded").write_text("old")
    expect(wanted, sh(f"{RECORD} {arguments}", status))
    assert Path("out.folded").read_text() == "old" and not Path("ran").exists()


def test_it_says_what_status_would():
    SWITCH.write_text("0")
    expect(r"(?s)The switch is off.*tee /sys.*--enable", sh(f"{RECORD} touch ran", 1))
    assert SWITCH.read_text() == "0" and not Path("ran").exists()


def server(modes):
    return running(f"{compile_program('server', FRAME_POINTERS)} {modes}")


def test_a_command_that_outlasts_the_time_is_in_the_summary():
    text = sh(f"{RECORD} -d 300ms -- ./program 1000000")
    expect("program was still running after 0.3 s, so -d ended it", unwrapped(text))
    assert "still running" not in sh(f"{RECORD} -d 1m -- ./program 5")


@pytest.mark.parametrize("signals", ["--default-signal=INT,TERM", "--ignore-signal=INT,TERM"])
def test_the_launcher_leaves_no_trace(signals):
    """Neither in the profile, nor in what the command inherits. The script has no "#!"."""
    Path("script").write_text("grep SigIgn /proc/self/status; ls /proc/self/fd; exec ./program 5")
    Path("script").chmod(0o755)
    assert (sh(f"env {signals} {RECORD} -q -F 20000 ./script 7</dev/null")
            == sh(f"env {signals} ./script 7</dev/null"))
    assert {stack.split(";")[0] for stack in stacks()} <= {"sh", "grep", "ls", "program"}


@pytest.mark.parametrize("option, user, home", (
    ("", "nobody:nogroup", "/nonexistent"), ("--user root", "root:root", "/root"),
    ("--user 1", "daemon:daemon", "/usr/sbin")))
def test_under_sudo(option, user, home):
    os.chmod(".", 0o777)
    text = sh(f"{AS_SUDO} {RECORD} -q {option} -- sh -c 'touch ran; echo $HOME $(id -Gn); "
              "./program 5'; stat -c %U:%G ran out.folded")
    assert text == f"{home} {user.split(':')[1]}\n{user}\nnobody:nogroup\n"


def test_a_command_that_the_caller_may_not_run():
    os.chmod(".", 0o777)
    os.chmod("program", 0o700)
    expect("nobody may not run it. --user", sh(f"{AS_SUDO} {RECORD} ./program", 1))


def test_a_command_that_perf_loses_runs_to_its_end():
    """The kernel takes perf's events off a program that its user may not read, or a setuid one."""
    os.chmod(".", 0o777)
    sh("cp /bin/sh secret; chmod 711 secret")
    text = sh(f"{AS_SUDO} {RECORD} ./secret -c 'sleep 2; touch ran'", 1)
    expect("before the command did.*--user root", text)
    assert Path("ran").exists()


def test_raw_data_on_request():
    sh(f"{RECORD} -o kept.data ./program; ./lbr-callstack report -o again.folded kept.data")
    assert share(stacks("again.folded"), BUSY) > 0.5
    expect("compute", sh("perf script -i kept.data"))


def test_a_recording_outlives_an_output_that_fails():
    text = sh(f"mkdir gone; {RECORD} -o gone/a.svg -- sh -c 'rmdir gone; ./program'", 1)
    assert share(stacks(), BUSY) > 0.5
    raw = re.search(r"/\S+\.data", text)[0]
    sh(f"./lbr-callstack report -o again.folded {raw}; rm {raw}")
    assert share(stacks("again.folded"), BUSY) > 0.5


def test_standard_output_holds_only_the_profile():
    text = sh(f"{RECORD} -q -o - -- sh -c 'echo mine; ./program' >piped")
    assert text == "mine\n" and Path("piped").read_text() == Path("out.folded").read_text()


def test_running_descendants():
    with server("prefork tick") as pid:
        expect("includes 2 running descendants", unwrapped(sh(f"{RECORD} -p {pid} -d 300ms")))
        assert share(stacks(), "spin") > 0.5
    with server("prefork spin churn") as pid:
        assert "descendant" not in sh(f"{RECORD} -p {pid} -d 300ms --no-descendants")
        assert share(stacks(), "prefork") == 0 and share(stacks(), "spin") > 0.5


def test_descendants_that_end_while_perf_starts():
    Path("perf").write_text(f"""#!/bin/sh
        kill $(cat child) 2>/dev/null
        while [ -e /proc/$(cat child) ]; do sleep 0.1; done
        exec {shutil.which("perf")} "$@"\n""")
    Path("perf").chmod(0o755)
    script = "sleep 999 & echo $! >child; ./program 1000000 & : >ready; wait"
    with running(f"sh -c '{script}'") as pid:
        text = sh(f"PATH=$PWD:$PATH {RECORD} -p {pid} -d 300ms")
    expect("includes 1 running descendant", unwrapped(text))
    assert share(stacks(), BUSY) > 0.5


def test_wall():
    """The summary gives tenths of a second, so the program has to run for many of them."""
    text = sh("./lbr-callstack record --wall -o out.folded -- ./program 300")
    asleep, busy = (sum(weight for stack, weight in stacks().items() if name in stack) / 1e9
                    for name in ("nanosleep", BUSY))
    assert asleep > 1.44 and busy > 0.06, text
    assert 0.8 < sum(stacks().values()) / 1e9 / float(re.search(r"in ([\d.]+) s", text)[1]) < 1.25


def test_waiting_threads_that_cannot_be_seen_are_counted():
    """The stand-in has no interface for them."""
    with server("lock_twice idle") as pid:
        text = sh(f"./lbr-callstack record --off-cpu -o out.folded -p {pid} -d 100ms", 1)
    expect("lacks the waits of 3 threads", unwrapped(text))
