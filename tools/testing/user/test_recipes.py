# SPDX-License-Identifier: GPL-2.0
"""In a guest: each recipe, run from the manual's own text."""

import re
from collections import Counter
from pathlib import Path

from common import (ALLOCATING, ASLEEP, BUSY, CHECKOUT, background, expect, expect_whole,
                    manual_commands, parse_folded, prepare_guest, recorded_stacks, sh, share,
                    wait_until)


def recipe(heading):
    prepare_guest()
    return manual_commands("recipes", heading)


def bpftrace_stacks(script):
    with background("exec ./program 1000000"):
        wait_until(lambda: sh("pgrep -x program || true"))
        text = sh(script)
    folded = parse_folded(sh("lbr-callstack fold", stdin=text))
    stacks = Counter({f"program;{stack}": weight for stack, weight in folded.items()})
    assert stacks, text
    return stacks


def test_cpu_flame_graph_by_record():
    script, _ = recipe("A CPU flame graph")
    sh(script)
    expect(r"<title>compute \(", Path("cpu.svg").read_text())


def test_cpu_flame_graph():
    _, script = recipe("A CPU flame graph")
    sh(script)
    expect_whole(parse_folded(Path("cpu.folded").read_text()), BUSY)
    expect(r"<title>compute \(", Path("cpu.svg").read_text())


def test_off_cpu_time_by_record():
    script, _ = recipe("Off-CPU time")
    sh(script.replace("-o off-cpu.svg", "-o off-cpu.svg -o off-cpu.folded"))
    expect_whole(parse_folded(Path("off-cpu.folded").read_text()), ASLEEP)


def test_off_cpu_time():
    _, script = recipe("Off-CPU time")
    expect_whole(bpftrace_stacks(script), ASLEEP)


def test_who_calls_malloc():
    [script] = recipe("Who calls malloc")
    stacks = bpftrace_stacks(script)
    expect_whole(Counter({re.sub(r"\w*malloc$", "malloc", stack): count
                          for stack, count in stacks.items()}), ALLOCATING)
    assert stacks.total() % 1000 == 0


def test_running_server():
    [script] = recipe("Attach to a running server")
    with background("exec redis-server --port 0 --unixsocket socket --save ''"):
        wait_until(Path("socket").exists)
        with background("exec redis-benchmark -s socket -l -q -c 2 -P 50 -t set"):
            expect(r"main\n.*aeMain", sh(script))
            stacks = recorded_stacks()
    assert share(stacks, "^redis-server;_start;.*;main;aeMain") >= 0.9, stacks


def test_cut_chain():
    look, deepen = recipe("Read a cut chain")
    text = sh(f"export DEPTH=200; {look}")
    expect(r"serve\+.*\n\s+fff \[cut\]", text)
    expect(r"% +too_deep", text)
    assert share(recorded_stacks(), r"^program;\[cut\];serve;", among=";mix$") >= 0.9

    try:
        sh(f"export DEPTH=200; {deepen}")
        expect_whole(parse_folded(Path("cpu.folded").read_text()), "main;(serve;){201}compute;mix")
    finally:
        sh("sysctl kernel.perf_event_max_stack=127")


def test_every_recipe_has_a_test():
    manual = (CHECKOUT / "Documentation/admin-guide/recipes.rst").read_text()
    tested = re.findall(r' = recipe\("(.+)"\)', Path(__file__).read_text())
    assert re.findall(r"\n\n(\w.*)\n=+\n", manual) == list(dict.fromkeys(tested))
