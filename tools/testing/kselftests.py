#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build the kselftests in the lab, run some in one guest, and print one plan."""

import argparse
import fcntl
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import tap

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCE = "tools/testing/selftests/lbr_callstack"
BUILD = "build/selftests"

PROGRAMS = ("switch", "module", "tasks", "stacks", "code", "limits", "languages", "sources",
            "probes", "bpf", "sharing", "power", "tools", "refusal")

GROUPS = {
    # The least that shows the ring saved, restored, shared and lost to sleep.
    "basics": ["tasks:*.lbr", "sharing:neighbour,branch_event.task.comes_second",
               "power:power.idle,power.hotplug"],
    # Whatever depends on the CPU, and one test for each hook in the kernel.
    "hardware": [
        "switch:control,on", "tasks:*.lbr,*.lbr_all", "code:code.lbr.zero_length_call",
        "stacks:stack.lbr.signals,stack.lbr.ring_overflowed_and_drained",
        "limits:limit.records_end_at_the_depth_of_the_ring",
        "sources:records,precise,source.off_cpu,source.deferred_unwinding",
        "probes:*.single_stepped,*.uretprobe,*.watchpoint", "bpf:bpf",
        "sharing:*.task,*.pt,neighbour,snapshot,kvm", "power"],
    "everything": [program for program in PROGRAMS if program not in ("tools", "refusal")],
}

# 9p does not survive a suspend, so the tests run from the guest's memory.
PREPARE_GUEST = f"""
cp -r /src/{BUILD}/install /tmp
cd /tmp/install/lbr_callstack
unset MODPROBE_OPTIONS
export LBR_CALLSTACK_SUSPEND=1
"""

PROGRAM_OUTPUT = re.compile(r"^=== (\w+)\n(.*?)^=== status (\d+)$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Machine:
    kernel: str = "6.12"
    cpu: str = "skylake"
    model: list[str] = field(default_factory=list)
    append: list[str] = field(default_factory=list)
    no_module: bool = False

    def vm(self, *options: str) -> list[str]:
        return [str(CHECKOUT / "tools/lab/vm"), "--kernel", self.kernel, "--cpu", self.cpu,
                "--timeout", "1800", *options,
                *(f"--model={setting}" for setting in self.model),
                *(f"--append={argument}" for argument in self.append),
                *(["--no-module"] if self.no_module else []), "--"]

    def lacks(self, reason: str | None) -> bool:
        """Whether this machine is meant to skip tests for @reason."""
        return {
            "the CPU is not hybrid": self.cpu != "alderlake",
            "the CPU has no PEBS": self.cpu != "skylake" or "pebs=absent" in self.model,
            "the kernel has no deferred unwinding": self.kernel != "7.3",
            "KVM gives guests no Architectural LBR": self.cpu in ("sapphirerapids", "alderlake"),
        }.get(reason or "", False)


def build() -> None:
    (CHECKOUT / BUILD).mkdir(parents=True, exist_ok=True)
    with open(CHECKOUT / BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        made = subprocess.run(
            [CHECKOUT / "tools/lab/lab", "run", "--", "make", "-s", "-j2", "-C", SOURCE,
             "KSELFTEST_DIR=/linux/tools/testing/selftests", f"OUTPUT=/src/{BUILD}",
             f"INSTALL_PATH=/src/{BUILD}/install", "USERCFLAGS=-Werror", "install_with_runner"],
            stdout=sys.stderr)
    if made.returncode:
        sys.exit("the kselftests did not build")


def selection(text: str) -> str:
    if text not in GROUPS and text.partition(":")[0] not in PROGRAMS:
        raise argparse.ArgumentTypeError(
            f"'{text}' names none of: {', '.join([*PROGRAMS, *GROUPS])}")
    return text


def _command(chosen: str) -> str:
    """The guest's command line for PROGRAM[:NAME,...]."""
    program, _, names = chosen.partition(":")
    is_script = (CHECKOUT / SOURCE / f"{program}_test.sh").exists()
    words = [f"./{program}_test.sh" if is_script else f"./{program}_test"]
    for name in filter(None, names.split(",")):
        if name.startswith("*."):
            words += ["-v", name.removeprefix("*.")]
        elif name.startswith("-"):
            words += ["-T", name.removeprefix("-")]
        else:
            words += ["-r" if is_script or "." in name else "-f", name]
    return f"echo === {program}; {shlex.join(words)} 2>&1; echo === status $?"


def run(machine: Machine, selections: Sequence[str]) -> list[tap.Result]:
    selections = [part for chosen in selections for part in GROUPS.get(chosen, [chosen])]
    script = PREPARE_GUEST + "\n".join(map(_command, selections))
    suspends = any(chosen == "power" or "power.suspend" in chosen for chosen in selections)
    vm = machine.vm("--suspends") if suspends else machine.vm()
    lines = []
    with subprocess.Popen([*vm, "sh", "-c", script], stdout=subprocess.PIPE,
                          text=True, errors="replace") as guest:
        for line in guest.stdout or ():
            lines.append(line)
            if not re.match(r"# +(RUN|OK) ", line):
                print(f"    {line}", end="", flush=True)

    outputs = PROGRAM_OUTPUT.findall("".join(lines))
    results = [replace(result, name=f"{program}:{result.name}")
               for program, output, status in outputs
               for result in tap.parse(output, int(status))
               if not machine.lacks(result.skip_reason)]
    if guest.returncode or len(outputs) != len(selections):
        results.append(tap.Result(f"the guest ended with status {guest.returncode}", ok=False))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="A NAME is a fixture (scheduling), a variant (*.lbr) or one test "
        "(scheduling.lbr.forked_child); -forked_child leaves that test out. "
        "The options are those of tools/lab/vm.")
    parser.add_argument("--kernel", default=Machine.kernel)
    parser.add_argument("--cpu", default=Machine.cpu, type=str.lower)
    parser.add_argument("--model", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--append", action="append", default=[], metavar="ARGUMENT")
    parser.add_argument("--no-module", action="store_true", help="the kernel has it built in")
    parser.add_argument("selections", nargs="+", type=selection, metavar="PROGRAM[:NAME,...]",
                        help=f"{', '.join(PROGRAMS)}; or a group: {', '.join(GROUPS)}")
    options = vars(parser.parse_args())
    selections = options.pop("selections")
    build()
    return tap.report(run(Machine(**options), selections))


if __name__ == "__main__":
    sys.exit(main())
