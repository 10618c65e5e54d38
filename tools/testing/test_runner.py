#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The runner must turn every kind of false green into a failure."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import run_suites
import tap

sys.path.insert(0, str(run_suites.CHECKOUT / "tools/lab"))
from lablib import cpus, kernels  # noqa: E402

# What a suite does, and the last line that the runner must print for it.
CASES = {
    "passes": (r"printf '1..2\nok 1 a\nok 2 b\n'", "2 passed, 0 failed"),
    "plan comes last": (r"printf 'ok 1 a\n1..1\n'", "1 passed, 0 failed"),
    "fails": (r"printf '1..1\nnot ok 1 a\n'; exit 1", "0 passed, 1 failed"),
    "fails with status 0": (r"printf '1..1\nnot ok 1\n'",
                            "0 passed, 1 failed"),
    "bad status": (r"printf '1..1\nok 1 a\n'; exit 3", "1 passed, 1 failed"),
    "stops early": (r"printf '1..2\nok 1 a\n'", "1 passed, 1 failed"),
    "has no plan": ("echo ok 1 a", "1 passed, 1 failed"),
    "plans nothing": ("echo 1..0", "0 passed, 1 failed"),
    "skips": (r"printf '1..1\nok 1 a # SKIP why\n'", "0 passed, 1 failed"),
    "fails after a bare skip": (r"printf '1..2\nok 1 # SKIP\nnot ok 2\n'", "0 passed, 2 failed"),
    "passes before a comment": (r"printf '1..1\nok 1 a\n# skip none\n'", "1 passed, 0 failed"),
    "skips without a reason": (r"printf '1..1\nok 1 # skip\n'",
                               "0 passed, 1 failed"),
}


def judged_as(command: list[str], summary: str) -> bool:
    with (tempfile.TemporaryDirectory() as checkout,
          contextlib.redirect_stdout(io.StringIO()) as output):
        status = run_suites.run_all(
            Path(checkout), [run_suites.Suite("test", "it", command)], 1)
    return (output.getvalue().splitlines()[-1] == summary
            and (status == 0) == summary.endswith(" 0 failed"))


def refused(suites: str, pattern: str, message: str) -> bool:
    with tempfile.TemporaryDirectory() as checkout:
        path = Path(checkout, "tools/tool/suites")
        path.parent.mkdir(parents=True)
        path.write_text(suites)
        try:
            run_suites.choose(run_suites.read_suites(Path(checkout)),
                              [pattern])
        except SystemExit as error:
            return message in str(error)
    return False


def matrix_is_complete() -> bool:
    commands = [" ".join(suite.command) + " "
                for suite in run_suites.read_suites(run_suites.CHECKOUT)
                if suite.target == "test-matrix"]
    wanted = [f"--kernel {kernel} --cpu {cpu} " for kernel in kernels.SERIES for cpu in cpus.NAMES]
    wanted += [f"--cpu {cpu} --model {variant} " for variant, cpu in cpus.VARIANTS]
    missing = [options for options in wanted if not any(options in line for line in commands)]
    for options in missing:
        print(f"# no suite has {options}")
    return not missing


sys.exit(tap.report([
    *(tap.Result(name, judged_as(["sh", "-c", script], summary))
      for name, (script, summary) in CASES.items()),
    tap.Result("is missing", judged_as(["./absent"], "0 passed, 1 failed")),
    tap.Result("unknown target", refused("tset a true", "a", "suites:1")),
    tap.Result("open quote", refused("\ntest a 'b", "a", "suites:2")),
    tap.Result("same name", refused("test a b\ntest a c", "a", "is taken")),
    tap.Result("unknown name", refused("test a true", "b", "There are: a")),
    tap.Result("the matrix has every kernel, CPU and switch", matrix_is_complete()),
]))
