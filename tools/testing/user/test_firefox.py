# SPDX-License-Identifier: GPL-2.0
"""NAME.json.gz, as the Firefox Profiler's own reader sees it. with-profiler-cli runs this."""

import json
import subprocess
from pathlib import Path

import pytest

from common import (BUSY, CHECKOUT, FRAME_POINTERS, compile_program, expect, mount_sysfs,
                    parse_folded, sh, wait_until)
from lbr_callstack import firefox
from profiles import HOSTILE_NAMES, command, wall_profile

READER = CHECKOUT / "build/profiler-cli/node_modules/.bin/profiler-cli"


def run_reader(*arguments):
    return subprocess.run([READER, *arguments], text=True, capture_output=True)


def ask(question):
    result = run_reader(*question.split(), "--session", "test")
    assert not result.returncode, result
    return result.stdout


def load(name):
    # Its server goes on starting when the command has given up, after half a second.
    run_reader("load", name, "--session", "test")
    wait_until(lambda: not run_reader("status", "--session", "test").returncode, 60)


def totals(thread):
    """Each function's weight, with its callees'."""
    answer = json.loads(ask(f"thread functions --thread {thread} --json"))
    return {function["name"]: function["totalSamples"] for function in answer["functions"]}


@pytest.fixture(autouse=True)
def own_server(monkeypatch, tmp_path):
    monkeypatch.setenv("PROFILER_CLI_SESSION_DIR", str(tmp_path / "server"))
    monkeypatch.setenv("HOME", str(tmp_path))
    yield
    run_reader("stop", "test")


@pytest.mark.parametrize("source", ("perf.data", "script.txt"))
def test_a_recording(source):
    mount_sysfs()
    sh(f"""perf record -q --no-bpf-event -g -e cpu-clock -c 1000000 \
               {compile_program('program', FRAME_POINTERS)} 100
           perf script --no-inline >script.txt""")
    command(f"report {source} -o a.json.gz -o a.folded")
    load("a.json.gz")
    expect(r"p-0: program \[pid \d+\]", ask("profile info"))
    stacks, found = parse_folded(Path("a.folded").read_text()), totals("t-0")
    for name in BUSY.split(";"):
        wanted = sum(weight for stack, weight in stacks.items() if name in stack.split(";"))
        assert found[name] == pytest.approx(wanted / 1e6) and wanted
    expect("(?s)mix.*compute.*serve.*main", ask("thread samples-bottom-up --thread t-0"))


def test_threads_and_times():
    Path("a.json.gz").write_bytes(firefox.render(wall_profile(), "wall"))
    load("a.json.gz")
    expect(r"(?s)2 threads across 1 process.*t-0: worker \[tid 11\] - 29\.0.*t-1: logger",
           ask("profile info"))
    worker = totals("t-0")
    assert (worker["serve"], worker["compute"], worker["[waiting]"]) == (100, 30, 70)
    assert totals("t-1")["log"] == 100
    # A time range holds only its part of a wait.
    ask("zoom push 0.0195,0.0495")
    worker = totals("t-0")
    assert (worker["compute"], worker["[waiting]"]) == (10, 20)


def test_names_and_weights_of_another_event():
    Path("script.txt").write_text("".join(
        f"p     7     1.00{index}000: {index + 1:10} page-faults: \n\t1000 {name} (/p)\n\n"
        for index, name in enumerate(HOSTILE_NAMES)))
    command("report script.txt -o a.json.gz")
    load("a.json.gz")
    assert totals("t-0") == {name: (index + 1) / 4 for index, name in enumerate(HOSTILE_NAMES)}
