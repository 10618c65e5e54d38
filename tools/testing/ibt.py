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
# What the tests of exec run.
WORKLOAD = "program_gcc"
# A program puts the switch back as it found it, and turning it off is slow in Bochs.
PREPARE_GUEST = """
echo 1 >/sys/kernel/lbr_callstack/enabled
PATH=$PWD:$PATH
"""
CLAIMS = {"indirect branch tracking is on": "dmesg | grep -q 'Indirect Branch Tracking enabled'"}
UNLOAD = "rmmod lbr_callstack && echo 1..1 && echo ok 1 the module unloads"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default=kselftests.Machine.kernel)
    parser.add_argument("selections", nargs="+", type=kselftests.selection,
                        metavar="PROGRAM[:NAME,...]",
                        help="as for kselftests.py; the guest has no other tools than busybox")
    options = parser.parse_args()
    commands = [*map(kselftests.command_for, kselftests.expand(options.selections))]

    kselftests.build()
    with tempfile.TemporaryDirectory() as share:
        for name in (WORKLOAD, *(command.split()[0] for command in commands)):
            shutil.copy(INSTALLED / name, share)
        bochs = [str(kselftests.CHECKOUT / "tools/lab/lab"), "bochs", "--kernel", options.kernel,
                 "--share", share, "--"]
        machine = kselftests.Machine(options.kernel, cpu="bochs")
        return tap.report(kselftests.run_in(bochs, machine, PREPARE_GUEST, CLAIMS,
                                            [*commands, UNLOAD]))


if __name__ == "__main__":
    sys.exit(main())
