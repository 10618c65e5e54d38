# SPDX-License-Identifier: GPL-2.0
"""The runner must turn every kind of false green into a failure."""

import pytest
from lablib import cpus, kernels

import run_suites

# What a suite does, and how many passes and failures the runner must count for it.
CASES = {
    "passes": (r"printf '1..2\nok 1 a\nok 2 b\n'", 2, 0),
    "plan comes last": (r"printf 'ok 1 a\n1..1\n'", 1, 0),
    "fails": (r"printf '1..1\nnot ok 1 a\n'; exit 1", 0, 1),
    "fails with status 0": (r"printf '1..1\nnot ok 1\n'", 0, 1),
    "bad status": (r"printf '1..1\nok 1 a\n'; exit 3", 1, 1),
    "stops early": (r"printf '1..2\nok 1 a\n'", 1, 1),
    "has no plan": ("echo ok 1 a", 1, 1),
    "plans nothing": ("echo 1..0", 0, 1),
    "skips": (r"printf '1..1\nok 1 a # SKIP why\n'", 0, 1),
    "fails after a bare skip": (r"printf '1..2\nok 1 # SKIP\nnot ok 2\n'", 0, 2),
    "passes before a comment": (r"printf '1..1\nok 1 a\n# skip none\n'", 1, 0),
    "skips without a reason": (r"printf '1..1\nok 1 # skip\n'", 0, 1),
}


def run(checkout, command):
    return run_suites.run_all(checkout, [run_suites.Suite("test", "it", command)], 1)


@pytest.mark.parametrize("script, passed, failed", CASES.values(), ids=CASES)
def test_suite(tmp_path, capsys, script, passed, failed):
    assert run(tmp_path, ["sh", "-c", script]) == bool(failed)
    assert capsys.readouterr().out.splitlines()[-1] == f"{passed} passed, {failed} failed"


def test_missing_program(tmp_path, capsys):
    assert run(tmp_path, ["./absent"]) == 1
    assert capsys.readouterr().out.splitlines()[-1] == "0 passed, 1 failed"


@pytest.mark.parametrize("suites, pattern, message", [
    ("tset a true", "a", "suites:1"),
    ("\ntest a 'b", "a", "suites:2"),
    ("test a b\ntest a c", "a", "is taken"),
    ("test a true", "b", "There are: a"),
], ids=["unknown target", "open quote", "same name", "unknown name"])
def test_refusal(tmp_path, suites, pattern, message):
    path = tmp_path / "tools/tool/suites"
    path.parent.mkdir(parents=True)
    path.write_text(suites)
    with pytest.raises(SystemExit, match=message):
        run_suites.choose(run_suites.read_suites(tmp_path), [pattern])


def test_the_matrix_has_every_kernel_cpu_and_switch():
    commands = [" ".join(suite.command) + " "
                for suite in run_suites.read_suites(run_suites.CHECKOUT)
                if suite.target == "test-matrix"]
    wanted = [f"--kernel {kernel} --cpu {cpu} " for kernel in kernels.SERIES for cpu in cpus.NAMES]
    wanted += [f"--cpu {cpu} --model {variant} " for variant, cpu in cpus.VARIANTS]
    assert not [options for options in wanted if not any(options in line for line in commands)]
