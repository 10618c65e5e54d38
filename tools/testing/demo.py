#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run "make demo", and check its three flame graphs. Print TAP.

The demo's guest has only the base packages, as on a new machine, and so no pytest.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import tap

CHECKOUT = Path(__file__).resolve().parents[2]
OUTPUT = CHECKOUT / "build/demo"

INTERPRETER = "sqlite3VdbeExec"
WHOLE = re.compile(f"sqlite3;[^;]+;__libc_start_main;.*;sqlite3_step;{INTERPRETER}")
# For each graph, the least and the greatest share of whole chains among the interpreter's.
GRAPHS = {"off": (0, 0), "on": (0.9, 1), "lbr": (0.9, 1)}


def share_of_whole(folded: str) -> float:
    stacks = re.findall(rf"^(.*;{INTERPRETER}\b.*) (\d+)$", folded, re.MULTILINE)
    total = sum(int(count) for _, count in stacks)
    return sum(int(count) for stack, count in stacks if WHOLE.match(stack)) / total


def results() -> Iterator[tap.Result]:
    for old in OUTPUT.glob("*"):
        old.unlink()
    demo = subprocess.run(["make", "-C", CHECKOUT, "demo"], text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    yield tap.Result("make demo succeeds", not demo.returncode, diagnostics=demo.stdout)
    if demo.returncode:
        return
    for name, (least, most) in GRAPHS.items():
        drawn = f"<title>{INTERPRETER} (" in (OUTPUT / f"{name}.svg").read_text()
        share = share_of_whole((OUTPUT / f"{name}.folded").read_text())
        yield tap.Result(f"{name}.svg shows the interpreter", drawn)
        yield tap.Result(f"{name}.folded has {least:.0%} to {most:.0%} of whole chains",
                         least <= share <= most, diagnostics=f"{share:.1%} are whole")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    sys.exit(tap.report(results()))
