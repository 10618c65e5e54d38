#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run the module's KUnit suites in a guest, and print one result a case."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tap

CHECKOUT = Path(__file__).resolve().parents[2]

# Loading succeeds even if a case fails, so only the results count.
IN_GUEST = """
    mkdir results
    for path in "/lib/modules/$(uname -r)"/updates/lbr_callstack*_kunit.ko; do
        modprobe "$(basename "$path" .ko)"
    done
    for suite in /sys/kernel/debug/kunit/*; do
        cat "$suite/results" >"results/${suite##*/}.ktap"
    done
"""

PARSE = """
    for file in /mnt/results/*.ktap; do
        python3 -B /linux/tools/testing/kunit/kunit.py parse \
            --json="$file.json" "$file" >&2 || true
    done
"""


def cases(group: dict[str, Any], prefix: str = "") -> Iterator[tap.Result]:
    for case in group["test_cases"]:
        skipped = case["status"] == "SKIP"
        yield tap.Result(prefix + case["name"],
                         skipped or case["status"] == "PASS",
                         "by KUnit" if skipped else None)
    for inner in group["sub_groups"]:
        yield from cases(inner, f"{prefix}{inner['name']}.")


def declared_cases() -> list[str]:
    return [name for path in sorted(CHECKOUT.glob("arch/**/*.c"))
            for name in re.findall(r"\bKUNIT_CASE\w*\((\w+)",
                                   path.read_text())]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="debug",
                        help="one with CONFIG_KUNIT_DEBUGFS "
                        "(default: %(default)s)")
    kernel = parser.parse_args().kernel

    with tempfile.TemporaryDirectory() as share:
        status = subprocess.run(
            [CHECKOUT / "tools/lab/vm", "--kernel", kernel, "--share", share,
             "--timeout", "1800", "--", "sh", "-ec", IN_GUEST]).returncode
        subprocess.run([CHECKOUT / "tools/lab/lab", "run", "--share", share,
                        "--", "sh", "-ec", PARSE], check=True)
        results = [result for path in sorted(Path(share).glob("*/*.json"))
                   for result in cases(json.loads(path.read_text()))]

    ran = {part for result in results for part in result.name.split(".")}
    results += [tap.Result(f"{name} did not run", ok=False)
                for name in declared_cases() if name not in ran]
    return tap.report(results) or status


if __name__ == "__main__":
    sys.exit(main())
