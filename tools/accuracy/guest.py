# SPDX-License-Identifier: GPL-2.0
"""In the guest: profile workloads, and leave /mnt/NAME.WHEN.METHODS for each run."""

import argparse
import ctypes
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from runs import MAX_FRAMES, REGISTERS, Run
from workloads import Kind, Workload

HEAD_START = 25_000_000  # instructions before a late attach
NR_PERF_EVENT_OPEN = 298
POLL_SECONDS = 0.02
# perf runs this once it records, and would die of the signal with which it stops it.
RECORD_UNTIL_EOF = "trap '' TERM; echo; exec cat"


def perf_record(run: Run) -> list[str]:
    return ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event", "--mmap-pages=16M",
            f"--user-regs={','.join(REGISTERS)}", "--output=/tmp/perf.data",
            # DWARF unwinding looks for its tables in data mappings.
            *(["--data"] if run.methods == "others" else []),
            *(f"--event={event}" for event in run.events)]


def count_instructions() -> int:
    """Open a counter of the user instructions of this process and its later children."""
    hardware, size, instructions, inherit, exclude_kernel = 0, 64, 1, 1 << 1, 1 << 5
    attributes = struct.pack("IIQ24xQ16x", hardware, size, instructions, inherit | exclude_kernel)
    counter = ctypes.CDLL(None, use_errno=True).syscall(
        NR_PERF_EVENT_OPEN, attributes, 0, -1, -1, 0)
    if counter < 0:
        raise OSError(ctypes.get_errno(), "perf_event_open failed")
    return int(counter)


def children(pid: int) -> list[str]:
    return subprocess.run(["pgrep", "-P", str(pid)], stdout=PIPE, text=True).stdout.split()


def is_ready(workload: Workload, counter: int) -> bool:
    if workload.kind is Kind.SERVER:
        return not subprocess.call(workload.ready, shell=True, stdout=DEVNULL, stderr=DEVNULL)
    if workload.kind is Kind.FORK:
        return int.from_bytes(os.read(counter, 8), "little") >= 2 * HEAD_START
    return int.from_bytes(os.read(counter, 8), "little") >= HEAD_START


def profile_late(run: Run) -> int:
    """The program is stopped while perf starts, or it would end before."""
    workload = run.workload
    counter = count_instructions()
    program = Popen(workload.argv, stdout=DEVNULL, start_new_session=True)
    while not is_ready(workload, counter):
        if program.poll() is not None:
            raise ChildProcessError("it ended before perf could attach")
        time.sleep(POLL_SECONDS)
    os.killpg(program.pid, signal.SIGSTOP)
    os.close(counter)

    pids = ",".join([str(program.pid), *children(program.pid)])
    with Popen([*perf_record(run), f"--pid={pids}", "--", "sh", "-c", RECORD_UNTIL_EOF],
               stdin=PIPE, stdout=PIPE) as perf:
        assert perf.stdout
        perf.stdout.readline()
        os.killpg(program.pid, signal.SIGCONT)
        if workload.kind is Kind.SERVER:
            subprocess.run(workload.client, shell=True, check=True, stdout=DEVNULL)
            program.send_signal(signal.SIGINT)
        program.wait()
    return perf.returncode or program.returncode


def profile(run: Run) -> None:
    # A module that is loaded afresh has learned nothing from earlier runs.
    if Path("/sys/module/lbr_callstack").exists():
        subprocess.run(["rmmod", "lbr_callstack"], check=True)
    if run.methods == "ours":
        subprocess.run(["modprobe", "lbr_callstack", "enable=1"], check=True)
    status = profile_late(run) if run.late else subprocess.call(
        [*perf_record(run), "--", *run.workload.argv], stdout=DEVNULL)
    if status != run.workload.status:
        raise ChildProcessError(f"status {status}")
    shutil.move("/tmp/perf.data", f"/mnt/{run}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Run.parse, metavar="NAME.WHEN.METHODS")
    runs = parser.parse_args().runs

    Path("/proc/sys/kernel/perf_event_max_stack").write_text(str(MAX_FRAMES))
    os.chdir(shutil.copytree("/mnt/inputs", "/tmp/inputs"))
    for number, run in enumerate(runs, 1):
        print(f"# {number}/{len(runs)} {run}", file=sys.stderr, flush=True)
        try:
            profile(run)
        except ChildProcessError as error:
            # Its checks will fail for want of samples, and the other runs still count.
            print(f"# {run} failed: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
