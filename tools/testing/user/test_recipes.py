# SPDX-License-Identifier: GPL-2.0
"""In a guest: each recipe, run from the manual's own text."""

import contextlib
import gzip
import json
import re
from collections import Counter
from pathlib import Path

from common import (ALLOCATING, ASLEEP, BUSY, CHECKOUT, background, compile_program, expect,
                    expect_whole, manual_commands, parse_folded, prepare_guest, recorded_stacks,
                    sh, share, wait_until)
from profiles import frame_named, frames_of


def recipe(heading):
    prepare_guest()
    return manual_commands("recipes", heading)


def drawn_stacks(name):
    """All that a picture holds, as folded stacks."""
    text = re.search(r'<script id="data"[^>]*>(.*)</script>', Path(name).read_text())[1]
    data, stacks, places = json.loads(text), Counter(), []
    for (shared, *others), weight in zip(data["stacks"], data["weights"]):
        places = places[:shared] + others
        stacks[";".join(data["functions"][data["places"][place][0]][0]
                        for place in places)] += weight
    return stacks


def with_command(stacks):
    return Counter({f"program;{stack}": weight for stack, weight in stacks.items()})


def heaviest(text):
    return re.search(r"Heaviest functions:\n +[\d.]+% +(.*)", text)[1]


@contextlib.contextmanager
def running(trouble=None):
    if trouble:
        sh(f"cp {compile_program('troubled')} program")
    with background(f"TROUBLE={trouble} exec ./program 1000000"):
        wait_until(lambda: sh("pgrep -x program || true"))
        yield


@contextlib.contextmanager
def busy_server():
    with background("exec redis-server --port 0 --unixsocket socket --save ''"):
        wait_until(Path("socket").exists)
        with background("exec redis-benchmark -s socket -l -q -c 2 -P 50 -t set"):
            yield


def test_a_command():
    [script] = recipe("In a command")
    assert heaviest(sh(script)) == "mix"
    expect_whole(drawn_stacks("cpu.svg"), BUSY)


def test_a_running_server():
    [script] = recipe("In a running server")
    with busy_server():
        sh(script)
    assert share(drawn_stacks("cpu.svg"), "^redis-server;_start;.*;main;aeMain") >= 0.9


def test_a_timeline():
    [script] = recipe("On which thread, and when")
    sh(script)
    [thread] = json.loads(gzip.decompress(Path("cpu.json.gz").read_bytes()))["threads"]
    times = thread["samples"]["time"]
    assert thread["name"] == "program" and times == sorted(times) and times[-1] - times[0] > 150
    assert set(BUSY.split(";")) <= set(thread["stringArray"])


def test_perfs_own_options():
    [script] = recipe("With perf's own options")
    expect(r"main\n.*serve\n", sh(script))
    expect_whole(drawn_stacks("cpu.svg"), BUSY)


def test_a_hang():
    [script] = recipe("It hangs")
    with running("deadlock"):
        sh("sleep 1")
        text = sh(script)
    for caller in ("transfer", "audit"):
        expect(rf"pthread_mutex_lock.*\n.*lock_both.*\n.*{caller}", text)


def test_wall_time_and_waits():
    wall, off_cpu = recipe("It is slow, but the CPU is idle")
    with running("deadlock"):
        sh("sleep 1")
        assert len(re.findall(r"program \(thread \d+\) ", sh(wall))) == 3
        expect(r"lock_both  \(waiting in \w*pthread_mutex_lock", sh(off_cpu))
    for caller in ("transfer", "audit"):
        assert 0.3 < share(drawn_stacks("wall.svg"), rf";{caller};lock_both;.*\[waiting\]") < 0.36
        assert 0.3 < share(drawn_stacks("off-cpu.svg"), f";{caller};lock_both;") < 0.36


def test_waits_by_bpftrace():
    [script] = recipe("Waits, on a busy machine")
    with running():
        expect("^wait_for_work ", heaviest(sh(script)))
    expect_whole(with_command(drawn_stacks("off-cpu.svg")), ASLEEP)


def test_locks():
    [script] = recipe("Who waits for which lock")
    with running("contention"):
        expect(r"^update  \(.*in \w*pthread_mutex_lock", heaviest(sh(script)))
    assert share(drawn_stacks("locks.svg"), r"^0x\w+;.*;update;\w*pthread_mutex_lock") > 0.8


def test_who_calls_malloc():
    [script] = recipe("Who calls malloc")
    with running():
        expect("^allocate ", heaviest(sh(script)))
    stacks = with_command(drawn_stacks("malloc.svg"))
    expect_whole(Counter({re.sub(r"\w*malloc$", "malloc", stack): count
                          for stack, count in stacks.items()}), ALLOCATING)
    assert stacks.total() % 1000 == 0


def test_leaks():
    [script] = recipe("What leaks")
    with running("leak"):
        expect("^remember ", heaviest(sh(script)))
    stacks = drawn_stacks("leaks.svg")
    assert share(stacks, ";leak;remember;") == 1 and stacks.total() % 1000 == 0


def test_growth():
    [script] = recipe("What makes the process grow")
    with running("leak"):
        assert heaviest(sh(script)) == "grow_cache"
    assert share(drawn_stacks("growth.svg"), ";leak;grow_cache$") > 0.5


def test_two_builds():
    [script] = recipe("Between two builds")
    sh(f"""cp program old; sed 's/i < 500/i < 2500/' '{Path(__file__).parent}/program.c' |
           gcc -O2 -g -x c -o new -""")
    expect(r"Grew .*\n +\+.* \+\d{3,}% .* mix\n", sh(script))
    expect("before, .* after", frame_named(frames_of("diff.svg"), "old → new")["title"])


def test_two_times():
    [script] = recipe("Between two times")
    with busy_server():
        expect("to which BEFORE is scaled", sh(script))
    assert share(drawn_stacks("diff.svg"), "^redis-server;_start;.*;main;aeMain") >= 0.9


def test_cut_chain():
    [script] = recipe("See where, and why")
    text = sh(f"export DEPTH=200; {script}")
    expect(r"serve\+.*\n\s+fff \[cut\]", text)
    expect(r"% +too_deep", text)
    assert share(recorded_stacks(), r"^program;\[cut\];serve;", among=";mix$") >= 0.9


def test_a_higher_limit():
    [script] = recipe("Raise the depth limit")
    try:
        sh(f"export DEPTH=200; {script}")
        expect_whole(parse_folded(Path("cpu.folded").read_text()), "main;(serve;){201}compute;mix")
    finally:
        sh("sysctl kernel.perf_event_max_stack=127")


def test_every_recipe_has_a_test():
    manual = (CHECKOUT / "Documentation/admin-guide/recipes.rst").read_text()
    headings = re.findall(r"\n\n(\w.*)\n-+\n", manual)
    assert headings == re.findall(r' = recipe\("(.+)"\)', Path(__file__).read_text())
    assert manual.count("code-block::") == sum(
        len(manual_commands("recipes", heading)) for heading in headings)
