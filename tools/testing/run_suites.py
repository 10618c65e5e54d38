#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run the suites that the files tools/*/suites list for a make target."""

import argparse
import fnmatch
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import tap

CHECKOUT = Path(__file__).resolve().parents[2]
TARGETS = ("check", "test", "test-matrix")
# "make test" needs no compiler on the host, so it runs the suites of "make check" in the lab's
# smallest root. What they build there stays out of the user's build/check.
CHECK_IN_LAB = ["tools/lab/lab", "run", "--packages", "base", "--",
                "env", "LBR_CHECK_BUILD=/tmp/check", "PYTHONDONTWRITEBYTECODE=1"]
DEFAULT_KERNEL = "6.12"
LOG_LINES_SHOWN = 40
ROUTINE = re.compile(r" *(ok |TAP version|1\.\.|=== |# (Starting|PASSED|Totals))")
EXIT_NOT_STARTED = 127
EXIT_INTERRUPTED = 130


@dataclass(frozen=True)
class Suite:
    target: str
    name: str
    command: list[str]

    @property
    def log(self) -> Path:
        return Path("build", self.target, f"{self.name}.log")

    @property
    def console(self) -> Path:
        """Where the lab keeps the console of each of its guests that went wrong."""
        return self.log.with_name(f"{self.name}.console")


@dataclass(frozen=True)
class Outcome:
    suite: Suite
    results: list[tap.Result]
    seconds: float


def read_suites(checkout: Path) -> list[Suite]:
    suites: list[Suite] = []
    for path in sorted(checkout.glob("tools/*/suites")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            try:
                words = shlex.split(line, comments=True)
            except ValueError as error:
                sys.exit(f"{path}:{number}: {error}")
            if not words:
                continue
            if len(words) < 3 or words[0] not in TARGETS:
                sys.exit(f"{path}:{number}: expected TARGET NAME COMMAND..., "
                         f"where TARGET is one of {', '.join(TARGETS)}")
            target, name, *command = words
            new = [Suite(target, name, command)]
            if target == "check":
                new.append(Suite("test", f"check-{name}", CHECK_IN_LAB + command))
            for suite in new:
                if any(other.log == suite.log for other in suites):
                    sys.exit(f"{path}:{number}: the name '{suite.name}' is taken")
                suites.append(suite)
    return suites


def choose(suites: list[Suite], patterns: Sequence[str]) -> list[Suite]:
    names = [suite.name for suite in suites]
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        matches = fnmatch.filter(names, pattern)
        if not matches:
            sys.exit(f"no suite is named '{pattern}'. "
                     f"There are: {', '.join(names)}")
        chosen.update(matches)
    return [suite for suite in suites if suite.name in chosen]


def build_lab(checkout: Path, suites: Sequence[Suite]) -> None:
    """Build ahead, so that progress shows and no suite waits for another."""
    kernels = {DEFAULT_KERNEL} | {
        value for suite in suites
        for option, value in zip(suite.command, suite.command[1:])
        if option == "--kernel"}
    if subprocess.run([checkout / "tools/lab/lab", "build", "test-packages",
                       "qemu", "linux-source", *sorted(kernels)]).returncode:
        sys.exit("the lab could not be built, so no test ran")


def run(checkout: Path, suite: Suite) -> Outcome:
    path = checkout / suite.log
    path.parent.mkdir(parents=True, exist_ok=True)
    console = checkout / suite.console
    console.unlink(missing_ok=True)
    environment = {**os.environ, "LBR_LAB_FAILED_CONSOLE": str(console)}
    start = time.monotonic()
    with open(path, "w") as log:
        try:
            status = subprocess.run(suite.command, cwd=checkout, stdout=log,
                                    stderr=log, env=environment,
                                    stdin=subprocess.DEVNULL).returncode
        except OSError as error:
            print(error, file=log)
            status = EXIT_NOT_STARTED
    return Outcome(suite, tap.parse(path.read_text(errors="replace"), status),
                   time.monotonic() - start)


def failures(outcome: Outcome) -> list[str]:
    return [result.name if result.skip_reason is None
            else f"{result.name} was skipped: {result.skip_reason}"
            for result in outcome.results if not result.passed]


def show(checkout: Path, outcome: Outcome) -> None:
    suite, failed = outcome.suite, failures(outcome)
    print(f"{'FAIL' if failed else 'ok':4} {suite.name:40} "
          f"{len(outcome.results):4} tests {outcome.seconds:5.0f} s")
    if failed:
        lines = (checkout / suite.log).read_text(errors="replace").splitlines()
        remarks = [line for line in lines if not ROUTINE.match(line)]
        print(f"     The end of {suite.log}, without the passes:")
        for line in remarks[-LOG_LINES_SHOWN:]:
            print(f"     | {line}")
        if (checkout / suite.console).exists():
            print(f"     The guest's console is in {suite.console}.")
    sys.stdout.flush()


def run_all(checkout: Path, suites: Sequence[Suite], jobs: int) -> int:
    outcomes = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for done in as_completed(pool.submit(run, checkout, suite)
                                 for suite in suites):
            outcomes.append(done.result())
            show(checkout, outcomes[-1])
    finally:
        pool.shutdown(cancel_futures=True)

    failed = [f"{outcome.suite.name}: {failure}"
              for outcome in outcomes for failure in failures(outcome)]
    for failure in failed:
        print(f"failed: {failure}")
    total = sum(len(outcome.results) for outcome in outcomes)
    print(f"{total - len(failed)} passed, {len(failed)} failed")
    return int(bool(failed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("suite", nargs="*",
                        help="a name, with * and ? (default: all)")
    parser.add_argument("--jobs", type=int, default=2, metavar="N",
                        help="suites at a time (default: %(default)s)")
    parser.add_argument("--list", action="store_true",
                        help="print the suites and their commands")
    options = parser.parse_intermixed_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")

    suites = choose([suite for suite in read_suites(CHECKOUT)
                     if suite.target == options.target], options.suite)
    if options.list:
        for suite in suites:
            print(f"{suite.name:40} {shlex.join(suite.command)}")
        return 0
    try:
        if options.target != "check":
            build_lab(CHECKOUT, suites)
        return run_all(CHECKOUT, suites, options.jobs)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
