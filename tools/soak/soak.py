#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run the races and the hostile programs on the debug kernel, for a chosen time."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

RUN = str(Path(__file__).resolve().with_name("run"))
EXIT_INTERRUPTED = 130

UNITS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60,
         "h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
TERM = r"(\d+(?:\.\d+)?)(?!\d)\s*([a-z]*)\s*"
LONGEST = 30 * UNITS["day"]

# For booting, measuring memory and scanning for leaks, on a slow host.
GRACE_SECONDS = 3600

DEBUG_GUEST = ["--kernel", "debug", "--smp", "4", "--append", "kmemleak=on"]


def duration(text: str) -> int:
    spelling = text.strip().lower()
    terms = [(float(number), unit.removesuffix("s") if len(unit) > 2 else unit)
             for number, unit in re.findall(TERM, spelling)]
    if (not re.fullmatch(f"(?:{TERM})+", spelling)
            or any(unit not in UNITS or (not unit and len(terms) > 1) for _, unit in terms)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a time like 90s, 20m or 1h30m")
    seconds = sum(number * UNITS[unit] for number, unit in terms)
    if not 1 <= seconds <= LONGEST:
        raise argparse.ArgumentTypeError(f"'{text}' is not between 1 second and 30 days")
    return round(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, allow_abbrev=False,
        epilog="Other options go to tools/lab/vm. A host with fewer than four idle cores "
        "gets more done with --icount.")
    parser.add_argument("--duration", type=duration, default="10m", metavar="TIME",
                        help="like 90s, 20m or 1h30m (default: %(default)s)")
    options, vm_options = parser.parse_known_args()
    races = [*DEBUG_GUEST, "--timeout", str(2 * options.duration + GRACE_SECONDS), *vm_options,
             "--", f"soak {options.duration}"]
    # The debug kernel would need hours for so many tasks.
    crowd = [*vm_options, "--", "memory_test -t of_100000_tasks"]
    return subprocess.call([RUN, *races]) or subprocess.call([RUN, *crowd])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
