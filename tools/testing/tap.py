# SPDX-License-Identifier: GPL-2.0
"""Read and write the top level of TAP, the Test Anything Protocol."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)
RESULT = re.compile(r"(not )?ok \d+\b[ -]*(.*?)(?: *# (?i:skip)\b *(.*))?")


@dataclass(frozen=True)
class Result:
    name: str
    ok: bool
    skip_reason: str | None = None
    # Any text. It is printed as comments, ahead of the result.
    diagnostics: str = ""

    @property
    def passed(self) -> bool:
        return self.ok and self.skip_reason is None

    def line(self, number: int) -> str:
        skipped = self.skip_reason is not None
        return (f"{'ok' if self.ok else 'not ok'} {number} {self.name}"
                + (f" # SKIP {self.skip_reason}" if skipped else ""))


def parse(output: str, status: int) -> list[Result]:
    """A program's results, with one more failure if its plan or its exit
    status shows that they are not the whole story. A failure keeps the comments
    that came before it."""
    results = []
    comments: list[str] = []
    for line in output.split("\n"):
        if found := RESULT.fullmatch(line):
            results.append(Result(found[2], not found[1], found[3],
                                  "\n".join(comments) if found[1] else ""))
            comments = []
        elif line.startswith("# "):
            comments.append(line[2:])
    plans = [int(count) for count in PLAN.findall(output)]
    if len(plans) != 1:
        problem = f"printed {len(plans)} plans"
    elif plans[0] != len(results):
        problem = f"planned {plans[0]} tests and reported {len(results)}"
    elif not results:
        problem = "ran no test"
    elif status and all(result.ok for result in results):
        problem = "reported no failure"
    else:
        return results
    return [*results, Result(f"{problem}; exit status {status}", ok=False)]


def comment(text: str) -> None:
    for line in text.splitlines():
        print(f"# {line}", flush=True)


def report(results: Iterable[Result]) -> int:
    """Print each result as it comes, then the plan, and return the exit status.

    A program that dies halfway thus prints no plan, which parse() fails.
    """
    passed = []
    for number, result in enumerate(results, 1):
        comment(result.diagnostics)
        print(result.line(number), flush=True)
        passed.append(result.passed)
    print(f"1..{len(passed)}", flush=True)
    return int(not passed or not all(passed))
