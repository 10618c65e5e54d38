#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Count what call chains cost in the lab: the module beside the other ways to get them.

Prints tables as TAP comments, then one TAP test for each limit.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from limits import limits
from results import LOOPS, PROGRAMS, RETURNS, THREADS, Results

CHECKOUT = Path(__file__).resolve().parents[2]
LAB = CHECKOUT / "tools/lab"
MACHINES = {
    "haswell": ["--cpu", "haswell"],
    "skylake": ["--cpu", "skylake"],
    "sapphirerapids": ["--cpu", "sapphirerapids", "--model", "xsaves=absent"],
    "sapphirerapids-xsaves": ["--cpu", "sapphirerapids", "--model", "xsaves=keeps-enable"],
}
SECTIONS = ("switches", "samples", "threads", "bystanders", "memory")
MODES = ("fp", "dwarf", "mainline", "module", "module-lbr")


def measure(machine: str, sections: list[str], share: str) -> Results:
    return Results(subprocess.run(
        [LAB / "vm", *MACHINES[machine], "--smp", "1", "--icount", "--share", share, "--",
         "sh", "/src/tools/bench/guest.sh", *sections],
        check=True, text=True, stdout=subprocess.PIPE).stdout)


def table(title: str, rows: Iterable[str], cell: Callable[[str, str], float],
          columns: Iterable[str] = MODES) -> None:
    print(f"#\n# {title}\n# {'':14}" + "".join(f"{column:>15}" for column in columns))
    for row in rows:
        print(f"# {row:14}" + "".join(f"{cell(column, row):15,.1f}" for column in columns))


def report(results: Results) -> None:
    workloads = [name for name in (*LOOPS, *RETURNS, *THREADS, "syscall", "fork-exec")
                 if results.has("module", name)]
    if workloads:
        table("LBR and DEBUGCTL accesses a switch, system call or fork", workloads,
              results.accesses)
        if results.xstate("mainline", workloads[0]):
            table("XSAVES and XRSTORS", workloads, results.xstate)
        table("Instructions beyond those with frame pointers", workloads, results.added,
              MODES[1:])
        table("Instructions beyond those with no profiler", workloads,
              lambda mode, workload: results.added(mode, workload, "none"), ("idle", "fp"))
    if results.has("module", PROGRAMS[0]):
        for title, figure in (("Instructions a sample", results.per_sample),
                              ("Accesses a sample", results.accesses_per_sample),
                              ("Bytes of perf.data a sample", results.bytes_per_sample)):
            table(title, (*PROGRAMS, "all"),
                  lambda mode, row: figure(mode, *(PROGRAMS if row == "all" else [row])))
    if results.has("bpftrace", "loop-12"):
        modes = ("outside-cgroup", "bpftrace", "after-bpftrace")
        table("Accesses a switch", ["loop-12"], results.accesses, modes)
        if results.has("none", "loop-12"):
            table("Instructions a switch, beyond those with no profiler", ["loop-12"],
                  lambda mode, workload: results.added(mode, workload, "none"), modes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="append", choices=MACHINES,
                        help="may be repeated (default: all)")
    parser.add_argument("--section", action="append", choices=SECTIONS,
                        help="may be repeated (default: all)")
    options = parser.parse_args()

    count = failures = 0
    print("TAP version 13")
    with tempfile.TemporaryDirectory() as share:
        subprocess.run([LAB / "lab", "run", "--share", share, "--", "gcc", "-O2", "-Wall",
                        "-pthread", "-o", "/mnt/workload", "tools/bench/workload.c"], check=True)
        for machine in options.cpu or MACHINES:
            print(f"#\n# {machine}, emulated", flush=True)
            results = measure(machine, options.section or list(SECTIONS), share)
            report(results)
            for limit in limits(results, machine):
                count += 1
                failures += not limit.holds
                print(f"{'ok' if limit.holds else 'not ok'} {count} {machine} {limit.name}: "
                      f"{limit.value:,.1f}, at most {limit.most:,.1f}")
    print(f"1..{count}")
    return 1 if failures or not count else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: {error.cmd[0]} exited with status {error.returncode}")
