#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run some kselftests in Bochs, under indirect branch tracking, and print one plan."""

import argparse
import shutil
import sys
import tempfile

import kselftests
import tap

INSTALLED = kselftests.CHECKOUT / kselftests.BUILD / "install/lbr_callstack"
CLAIMS = {"indirect branch tracking is on": "dmesg | grep -q 'Indirect Branch Tracking enabled'"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default=kselftests.Machine.kernel)
    parser.add_argument("selections", nargs="+", type=kselftests.selection,
                        metavar="PROGRAM[:NAME,...]",
                        help="as for kselftests.py; the guest has no files but these programs")
    options = parser.parse_args()
    commands = [*map(kselftests.command_for, kselftests.expand(options.selections))]

    kselftests.build()
    with tempfile.TemporaryDirectory() as share:
        for command in commands:
            shutil.copy(INSTALLED / command.split()[0], share)
        bochs = [str(kselftests.CHECKOUT / "tools/lab/lab"), "bochs", "--kernel", options.kernel,
                 "--share", share, "--"]
        machine = kselftests.Machine(options.kernel, cpu="bochs")
        return tap.report(kselftests.run_in(bochs, machine, "PATH=$PWD:$PATH\n", CLAIMS, commands))


if __name__ == "__main__":
    sys.exit(main())
