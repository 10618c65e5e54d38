# SPDX-License-Identifier: GPL-2.0
"""In the guest: profile workloads, and leave /mnt/NAME.WHEN.METHODS.ROUND.data for each."""

import argparse
import ctypes
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from runs import MAX_FRAMES, REGISTERS, Run
from workloads import Kind, Workload

HEAD_START = 25_000_000  # instructions before a late attach
NR_PERF_EVENT_OPEN = 298
POLL_SECONDS = 0.02
# perf runs this once it records, and would die of the signal with which it stops it.
RECORD_UNTIL_EOF = "trap '' TERM; echo; exec cat"


def perf_record(run: Run, turn: int) -> list[str]:
    return ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event", "--mmap-pages=16M",
            f"--user-regs={','.join(REGISTERS)}", "--output=/tmp/perf.data",
            # DWARF unwinding looks for its tables in data mappings.
            *(["--data"] if run.methods == "others" else []),
            # A process's own counter would never sample its first million instructions.
            *(["--all-cpus"] if run.workload.is_many else []),
            *(f"--event={event}" for event in run.events(turn))]


class Program:
    """A workload that perf attaches to. It is stopped while perf starts, or it would end."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.process = Popen(workload.argv, stdout=DEVNULL, start_new_session=True)
        hardware, size, instructions, inherit, exclude_kernel = 0, 64, 1, 1 << 1, 1 << 5
        self.counter = ctypes.CDLL(None, use_errno=True).syscall(
            NR_PERF_EVENT_OPEN,
            struct.pack("IIQ24xQ16x", hardware, size, instructions, inherit | exclude_kernel),
            self.process.pid, -1, -1, 0)
        if self.counter < 0:
            raise OSError(ctypes.get_errno(), "perf_event_open failed")

    def instructions(self) -> int:
        return int.from_bytes(os.read(self.counter, 8), "little")

    def is_ready(self) -> bool:
        workload = self.workload
        if workload.kind is Kind.SERVER:
            return not subprocess.call(workload.ready, shell=True, stdout=DEVNULL, stderr=DEVNULL)
        return self.instructions() >= {Kind.FORK: 2 * HEAD_START, Kind.RUNTIME: workload.warm_up
                                       }.get(workload.kind, HEAD_START)

    def stop_when(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self.process.poll() is not None:
                raise ChildProcessError("it ended early")
            time.sleep(POLL_SECONDS)
        os.killpg(self.process.pid, signal.SIGSTOP)

    def go_on(self, length: int) -> int:
        os.killpg(self.process.pid, signal.SIGCONT)
        if self.workload.kind is Kind.RUNTIME:
            end = self.instructions() + length
            self.stop_when(lambda: self.instructions() >= end)
            return 0
        if self.workload.kind is Kind.SERVER:
            subprocess.run(self.workload.client, shell=True, check=True, stdout=DEVNULL)
            self.process.send_signal(signal.SIGINT)
        return self.process.wait()

    def profile(self, run: Run, turn: int, length: int) -> int:
        command = perf_record(run, turn)
        if not self.workload.is_many:
            children = subprocess.run(["pgrep", "-P", str(self.process.pid)], stdout=PIPE,
                                      text=True).stdout.split()
            command = [*command, f"--pid={','.join([str(self.process.pid), *children])}"]
        with Popen([*command, "--", "sh", "-c", RECORD_UNTIL_EOF], stdin=PIPE, stdout=PIPE) as perf:
            assert perf.stdout
            perf.stdout.readline()
            status = self.go_on(length)
        return perf.returncode or status


@contextmanager
def started(workload: Workload) -> Iterator[Program]:
    program = Program(workload)
    try:
        program.stop_when(program.is_ready)
        yield program
    finally:
        os.close(program.counter)
        if program.process.poll() is None:
            os.killpg(program.process.pid, signal.SIGKILL)
            program.process.wait()


def load_module(lbr: str) -> None:
    """A module that is loaded afresh has learned nothing from earlier runs."""
    if Path("/sys/module/lbr_callstack").exists():
        subprocess.run(["rmmod", "lbr_callstack"], check=True)
    if lbr:
        subprocess.run(["modprobe", "lbr_callstack", "enable=1", f"lbr={lbr}"], check=True)
    if lbr == "off" and int(Path("/sys/kernel/lbr_callstack/ring_depth").read_text()):
        raise ChildProcessError("the module uses the ring although lbr=off")


def profile(run: Run, rounds: int, length: int, warm: Program | None = None) -> None:
    for turn in range(rounds if run.method.is_sparse else 1):
        start = time.monotonic()
        load_module(run.method.lbr)
        if warm:
            status = warm.profile(run, turn, length)
        elif run.late:
            with started(run.workload) as program:
                status = program.profile(run, turn, length)
        else:
            status = subprocess.call([*perf_record(run, turn), "--", *run.workload.argv],
                                     stdout=DEVNULL)
        if status != run.workload.status:
            raise ChildProcessError(f"status {status}")
        shutil.move("/tmp/perf.data", f"/mnt/{run}.{turn}.data")
        print(f"# {run}: {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int, help="of each sparse run")
    parser.add_argument("millions", type=int, help="of instructions, if a program never ends")
    parser.add_argument("runs", nargs="+", type=Run.parse, metavar="NAME.WHEN.METHODS")
    options = parser.parse_args()

    Path("/proc/sys/kernel/perf_event_max_stack").write_text(str(MAX_FRAMES))
    os.chdir(shutil.copytree("/mnt/inputs", "/tmp/inputs", symlinks=True))
    for workload, runs in groupby(options.runs, lambda run: run.workload):
        try:
            # A runtime's warm-up is long, so all its runs share one.
            with started(workload) if workload.kind is Kind.RUNTIME else nullcontext() as warm:
                for run in runs:
                    profile(run, options.rounds, options.millions * 1_000_000, warm)
        except ChildProcessError as error:
            # Its checks will fail for want of samples, and the other workloads still count.
            print(f"# {workload.name} failed: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
