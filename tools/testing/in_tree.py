#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build the module into a kernel, boot that, and run some kselftests."""

import argparse
import subprocess
import sys
import tempfile

import kselftests
import tap

SELECTIONS = ["switch:control,off", "basics"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="debug", choices=["debug"],
                        help="the build to start from")
    kernel = parser.parse_args().kernel

    kselftests.build()
    with tempfile.TemporaryDirectory(dir=kselftests.CHECKOUT / "build", prefix="in-tree.") as build:
        built = tap.Result("builds with CONFIG_LBR_CALLSTACK=y", not subprocess.run(
            [kselftests.CHECKOUT / "tools/lab/lab", "run", "--kernel", kernel, "--share", build,
             "--", "tools/testing/build-in-tree"], stdout=sys.stderr).returncode)
        machine = kselftests.Machine(kernel=build, others=["--no-module"])
        return tap.report([built, *(kselftests.run(machine, SELECTIONS) if built.ok else [])])


if __name__ == "__main__":
    sys.exit(main())
