# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'collect', with stock perf and a stand-in for the module."""

import base64
import contextlib
import gzip
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from common import (BUSY, COMMAND, FRAME_POINTERS, STAND_IN_SWITCH, background, compile_program,
                    expect, pprof, sh, share, stand_in_module, wait_until)
from lbr_callstack import archive
from lbr_callstack import pprof as pprof_format
from naming import BASE, NO_BUILD_ID, build_id, built, file_offsets, folded, release, runtime
from recordings import SECOND, Recording, collected_parts

KEPT = Path("kept")
# From version 0.1.0: one second in main() and mix() of "program".
OLD_PROFILE = base64.b64decode("""
H4sIALM2NmsA/+Ni4WAUYOJi4WAWYBGS5GJmZGIWYhNumPL6DrMUCwerABuQZBfgkBIBKmsAAgEJEKmgwWnAZcEoJcTB
BBZVAIsaaHBbMCrxAVUySuxcBFSrxMQB4jMB+ReWQPhMQD6zABPEFCCfWQvkAB4gySTAqwVyBp8RgxF7cWJuQU5qsRFr
cn5pXokRc3JBqRF3XmJefnFqcn5eSrERS3J+bq4Re0FRfnpRYq4RW3J6UX5pgRGPfn5Oil5xalFZZnKqkYB+aXGRflJm
nj5MnUZiEnHQiDO6NC87L788L9aIOTezwoglNzEzz4g1Orm0JNajoWHFxsfzn58WD2jYMPfQfcYocPglzNrQIwkA1Up5
5FEBAAA=
""")


@pytest.fixture(autouse=True)
def stand_in(scratch_directory):
    stand_in_module()
    KEPT.mkdir()
    yield
    assert not os.listdir("tmp")
    sh("rm -f /tmp/perf-*.map")


@contextlib.contextmanager
def collecting(*options, status=0):
    with open("log", "a") as log:
        job = subprocess.Popen(["./lbr-callstack", "collect", "--interval=300ms", *options, KEPT],
                               stderr=log)
    try:
        yield job
    finally:
        if not status:
            job.terminate()
        assert job.wait(120) == status, Path("log").read_text()


def wait_for_profiles(count):
    """That many from now."""
    before = set(archive.profiles_in(KEPT))
    wait_until(lambda: len(set(archive.profiles_in(KEPT)) - before) >= count)


def collected():
    return sum((folded(pprof_format.read(path.read_bytes())) for path in archive.profiles_in(KEPT)),
               Counter())


def wait_for_stack(pattern):
    wait_until(lambda: any(re.search(pattern, stack) for stack in collected()))


def busy_program():
    return background(f"exec {compile_program('program', FRAME_POINTERS)} 1000000")


def child(job, name):
    return int(sh(f"pgrep -P {job.pid} '^{name}'"))


def test_profiles_have_names_and_lines_and_merge_with_old_ones():
    with busy_program(), collecting("-F", "499"):
        wait_for_stack(f"^program;.*{BUSY}$")
    expect(r"ms +\d+:\s+sink = sink \* 31", pprof("-list=mix kept/*"))
    # Named anew from the addresses alone, it is the same function.
    expect(r"(?s)cum%\n[^\n]* mix\n",
           sh("go tool pprof -top -symbolize=force -tagfocus=comm=program kept/*"))
    assert re.findall(r"^ *(\w+): Total", pprof("-tags kept/*"), re.M) == ["cgroup", "comm"]

    Path("old.pb.gz").write_bytes(OLD_PROFILE)
    new = sum(weight for stack, weight in collected().items() if stack.endswith(";mix"))
    expect(rf"(?m)^ *{new + SECOND}ns .* mix$", pprof("-top -unit=ns old.pb.gz kept/*"))
    assert folded(pprof_format.read(OLD_PROFILE)) == {"program;[cut];main;mix": SECOND}


def test_only_the_newest_are_kept():
    """The parts of one interval count once."""
    names = [f"cpu-2001010{day}T000000Z{part}.pb.gz" for day in (1, 2) for part in ("", "-2")]
    for name in (*names, "cpu-mine.pb.gz"):
        (KEPT / name).touch()
    with collecting("--keep=2", "--interval=1h") as job:
        wait_until(lambda: sh(f"pgrep -P {job.pid} perf || true"))
    *older, new, mine = sorted(os.listdir(KEPT))
    assert (older, mine) == (sorted(names[2:]), "cpu-mine.pb.gz")

    text = sh(f"'{COMMAND}' status --prometheus --profiles kept")
    written = int((KEPT / new).stat().st_mtime)
    expect(f"\nlbr_callstack_last_profile_timestamp_seconds {written}\n", text)


def test_a_failed_upload_is_tried_again():
    """The first command hangs. The server is down until after a restart."""
    hook = '[ -e log.1 ] || { touch log.1; sleep 1000; }; [ -e up ] && echo "${1##*/}" >>sent'
    with collecting("--exec", hook, "--interval=1"):
        wait_until(lambda: "exited with status 1" in Path("log").read_text())
    expect("was killed. It will be tried again", Path("log").read_text())
    failed = set(os.listdir(KEPT))
    sh("touch up sent")
    with collecting("--exec", hook, "--interval=1h"):
        wait_until(lambda: set(Path("sent").read_text().split()) == failed)
    assert sorted(Path("sent").read_text().split()) == sorted(os.listdir(KEPT))


def test_no_file_of_another_user_stops_it_or_forges_a_sample():
    """perf would open the FIFO that stands where a running program's file was."""
    forged = "x\nsshd 1 [000] 1.000000000: 99999999999999999999 cpu-clock:I:\n\t1000 forged ([x])"
    os.link(release("odd"), forged)
    sh(f"cp {release('early')} gone")
    with background("exec ./gone 1000000"):
        wait_until(lambda: sh("pgrep -x gone || true"))
        sh("rm gone; mkfifo 'gone (deleted)'")
        with collecting("-F", "499"):
            wait_for_stack("^gone;.*;early$")
            subprocess.run([f"./{forged}", "100"], check=True)
            sh(f"{runtime()} 100 'mkfifo $MAP'")
            wait_for_stack(r"^runtime;.*\[JIT\]$")
    assert share(collected(), ";odd$", among="^x sshd") > 0.5
    assert not [stack for stack in collected() if re.search("^sshd|;forged", stack)]
    assert not Path("log").read_text()


def put_before_perf(monkeypatch, script):
    Path("perf").write_text(f'#!/bin/sh\n{script}\nexec /usr/bin/perf "$@"\n')
    Path("perf").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")


def test_profiles_are_written_while_perf_starts(monkeypatch):
    put_before_perf(monkeypatch, "until [ -e go ]; do sleep 0.05; done")
    with busy_program(), collecting("-F", "499"):
        wait_for_profiles(2)
        Path("go").touch()
        wait_for_stack(";mix$")


def test_a_perf_that_cannot_start_ends_it(monkeypatch):
    put_before_perf(monkeypatch, "echo no such event >&2; exit 255")
    with collecting("--interval=1h", status=1):
        pass
    expect("perf record failed:\n +no such event", Path("log").read_text())


def test_it_outlives_its_children_but_not_the_switch():
    with busy_program(), collecting("-F", "499", status=1) as job:
        try:
            for name in ("perf", "lbr-callstack-r"):
                wait_for_stack(";mix$")
                os.kill(child(job, name), signal.SIGKILL)
                wait_until(lambda: "starts again" in Path("log").read_text())
                sh("rm -f kept/*; : >log")
            wait_for_stack(";mix$")
        finally:
            STAND_IN_SWITCH.write_text("0")
    expect("the switch was turned off", Path("log").read_text())


def test_nothing_is_left_of_short_processes():
    """Each copy is an open file of the reader's. Half of the programs have no build ID."""
    with collecting("-F", "999", "--keep=1000") as job:
        wait_for_profiles(1)
        files = f"/proc/{child(job, 'lbr-callstack-r')}/fd"
        sh(f"""for name in {{1..50}}; do
                   cp {release('brief')} a$name; cp {release('brief', NO_BUILD_ID)} b$name
               done
               for program in [ab][0-9]*; do ./$program 3 & done; wait""")
        wait_until(lambda: len(os.listdir(files)) > 70)
        wait_until(lambda: len(os.listdir(files)) < 40)
    assert share(collected(), ";brief$", among=r"^a\d") > 0.3
    assert share(collected(), ";brief$", among=r"^b\d") > 0.3


@pytest.mark.parametrize("count, depth", ((40_000, 3), (6_000, 500)), ids=("many", "deep"))
def test_a_large_profile_goes_in_parts_that_a_server_takes(count, depth):
    program, made, draw = built("g++ -O2 -g -static", "orders.cc"), Recording(), random.Random(1)
    made.command(1, 1 << 23, "bad \udcff")
    made.mapping(1, 1 << 23, BASE, BASE, program, build_id(program))
    addresses = [BASE + offset + 1 for offset in file_offsets(program).values()]
    for _ in range(count):
        made.sample(time.monotonic() + 1000, 1 << 23, draw.choices(addresses, k=depth), period=1000)
    messages = []
    for number, part in enumerate(collected_parts(made.data)):
        assert len(gzip.decompress(part)) <= 4 << 20
        messages.append(pprof_format.Message.FromString(gzip.decompress(part)))
        Path(f"{number}.pb.gz").write_bytes(part)
    assert len(messages) == (3 if depth == 3 else 2)
    assert max(len(message.sample) for message in messages) <= 16_000
    assert sum(sample.value[0] for message in messages for sample in message.sample) == count
    assert sum(message.duration_nanos for message in messages) == 60 * SECOND
    assert len({message.time_nanos for message in messages}) == len(messages)
    if depth == 3:
        expect(rf"Total {count * 1000}.0ns\n.*: bad \?\n", pprof("-tags -unit=ns *.pb.gz"))
