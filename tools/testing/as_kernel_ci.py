#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run the installed kselftests as kernel CI does, on a machine where the module does not load."""

import re
import subprocess
import sys

import kselftests
import tap

REFUSAL = "refusal_test.sh"

# The runner reopens its output, which the guest's port does not allow.
IN_GUEST = """
modprobe -r lbr_callstack
echo options lbr_callstack lbr=require >/etc/modprobe.d/require.conf
../run_kselftest.sh | cat
"""


def main() -> int:
    kselftests.build()
    script = kselftests.PREPARE_GUEST + IN_GUEST
    guest = subprocess.run([*kselftests.Machine(cpu="none").vm(), "sh", "-c", script],
                           stdout=subprocess.PIPE, text=True)
    print(re.sub("^", "    ", guest.stdout.rstrip(), flags=re.MULTILINE))

    programs = tap.parse(guest.stdout, guest.returncode)
    reasons = guest.stdout.count("# 1..0 # SKIP lbr_callstack does not load")
    return tap.report([
        *(tap.Result(f"{result.name} passes", result.passed) if REFUSAL in result.name
          else tap.Result(f"{result.name} skips", result.skip_reason is not None)
          for result in programs),
        tap.Result("every program ran", len(programs) == len(kselftests.COLLECTION)),
        tap.Result("every skip has its reason", reasons == len(programs) - 1)])


if __name__ == "__main__":
    sys.exit(main())
