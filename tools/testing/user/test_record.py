# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'record' and 'collect' with real perf, and a stand-in for the module's sysfs.

test_quick_start.py has the module itself.
"""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from common import (BUSY, FRAME_POINTERS, background, compile_program, expect, parse_folded, pprof,
                    sh, share, stand_in_module, wait_until)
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


def test_collect_keeps_a_bounded_number_and_survives_its_command():
    sh("mkdir kept sent; touch kept/cpu-mine.pb.gz")
    hook = 'cp "$1" sent; [ $(ls sent | wc -l) != 1 ] || sleep 1000; false'
    with open("log", "w") as log, background("exec ./program 1000000"):
        job = subprocess.Popen(["./lbr-callstack", "collect", "--interval=1", "--keep=2",
                                "--exec", hook, "kept"], stderr=log)
        try:
            wait_until(lambda: len(os.listdir("sent")) >= 3 or job.poll())
        finally:
            job.terminate()
        assert job.wait(120) == 0
    older, newer, mine = sorted(os.listdir("kept"))
    assert min(os.listdir("sent")) < older < newer and mine == "cpu-mine.pb.gz"
    expect("(?s)was killed.*exited with status 1", Path("log").read_text())
    expect("Type: cpu\n", pprof("-top sent/*"))
