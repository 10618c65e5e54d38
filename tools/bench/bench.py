#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Count what call chains cost in the lab: the module beside the other ways to get them.

Prints tables as TAP comments, and one TAP test for each limit.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import limits
import tables
from results import Results

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tools/testing"))
import tap  # noqa: E402

LAB = CHECKOUT / "tools/lab"
MACHINES = {
    "haswell": ["--cpu", "haswell"],
    "skylake": ["--cpu", "skylake"],
    "sapphirerapids": ["--cpu", "sapphirerapids", "--model", "xsaves=absent"],
    "sapphirerapids-xsaves": ["--cpu", "sapphirerapids", "--model", "xsaves=keeps-enable"],
}
SECTIONS = {
    "switches": (tables.switches, limits.switches),
    "samples": (tables.samples, limits.samples),
    "warm": (tables.warm, limits.warm),
    "processes": (tables.processes, limits.processes),
    "build": (tables.build, limits.build),
    "threads": (tables.threads, limits.threads),
    "bystanders": (tables.bystanders, limits.bystanders),
    "memory": (lambda results: None, limits.memory),
}
# The other sections count all that the machine does, by a clock that needs a single CPU.
ON_TWO_CPUS = ("warm", "processes", "build")
# It counts only within NMIs, and a JVM would take many minutes to start under --icount.
ON_THE_HOSTS_CLOCK = ("warm",)
TIMEOUT = 3600
COMPILE = """
    cd tools/bench
    gcc -O2 -Wall -pthread -o /mnt/workload workload.c
    gcc -O2 -Wall -o /mnt/workers workers.c handlers.S
    gcc -O2 -Wall -o /mnt/nmis nmis.c
    gcc -O2 -Wall -o /mnt/deep warm/deep.c
    gcc -O2 -Wall -fno-omit-frame-pointer -o /mnt/deep-with-frame-pointers warm/deep.c
"""
COMPILE_JAVA = "javac -d /mnt warm/Deep.java"


def guest_options(section: str) -> tuple[str, ...]:
    return ("--smp", "2" if section in ON_TWO_CPUS else "1",
            *["--icount"] * (section not in ON_THE_HOSTS_CLOCK))


def measure(machine: str, sections: Sequence[str], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for section in sections:
        (directory / section).unlink(missing_ok=True)
    subprocess.run([LAB / "lab", "run", "--share", directory, "--", "sh", "-ec",
                    COMPILE + COMPILE_JAVA * ("warm" in sections)], check=True)
    for options in dict.fromkeys(map(guest_options, sections)):
        names = [name for name in sections if guest_options(name) == options]
        subprocess.run([LAB / "vm", *MACHINES[machine], *options, "--timeout", str(TIMEOUT),
                        "--share", directory, "--", "sh", "/src/tools/bench/guest.sh", *names],
                       check=True)


def judge(machine: str, section: str, path: Path) -> Iterator[tap.Result]:
    show, check = SECTIONS[section]
    print(f"#\n# {section} on {machine}, emulated")
    try:
        results = Results(path.read_text())
        show(results)
        for limit in check(results, machine):
            yield tap.Result(f"{machine} {limit}", limit.holds)
    except (OSError, KeyError, TypeError, ZeroDivisionError) as error:
        yield tap.Result(f"{machine} {section}: a figure is missing: {error!r}", False)


def run(options: argparse.Namespace) -> Iterator[tap.Result]:
    sections = options.section or list(SECTIONS)
    for machine in options.cpu or MACHINES:
        directory = options.results / machine
        if not options.report:
            measure(machine, sections, directory)
        for section in sections:
            if not options.report or (directory / section).exists():
                yield from judge(machine, section, directory / section)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="append", choices=MACHINES,
                        help="may be repeated (default: all)")
    parser.add_argument("--section", action="append", choices=SECTIONS,
                        help="may be repeated (default: all)")
    parser.add_argument("--results", type=Path, default=CHECKOUT / "build/bench", metavar="DIR",
                        help="where each section's counts are kept (default: build/bench)")
    parser.add_argument("--report", action="store_true",
                        help="measure nothing, and show what has been measured so far")
    try:
        return tap.report(run(parser.parse_args()))
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: {error.cmd[0]} exited with status {error.returncode}")


if __name__ == "__main__":
    sys.exit(main())
