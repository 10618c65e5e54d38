#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Build the kselftests in the lab, run some in one guest, and print one plan."""

import argparse
import fcntl
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import tap

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tools/lab"))
from lablib import cpus  # noqa: E402

SOURCE = "tools/testing/selftests/lbr_callstack"
LAB_SOURCE = "tools/soak"
BUILD = "build/selftests"


def _programs(directory: str) -> dict[str, str]:
    return {path.stem.removesuffix("_test"): path.name.removesuffix(".c")
            for path in sorted((CHECKOUT / directory).glob("*_test.*"))}


COLLECTION = _programs(SOURCE)
PROGRAMS = COLLECTION | _programs(LAB_SOURCE)
# These take long or need a guest of their own kind, so a suite names each.
NOT_IN_EVERYTHING = ("tools", "refusal", "tracking", "hostile", "memory", "stalls", "tracers",
                     "loader", "vcpu", "shadow_stack", "bystander", "throttle")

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
    "everything": [program for program in COLLECTION if program not in NOT_IN_EVERYTHING],
}

MAKE = f"""
make -s -j2 -C {SOURCE} KSELFTEST_DIR=/linux/tools/testing/selftests OUTPUT=/src/{BUILD} \\
    INSTALL_PATH=/src/{BUILD}/install USERCFLAGS=-Werror install_with_runner
make -s -j2 -C {LAB_SOURCE}
"""

# 9p does not survive a suspend, so the tests run from the guest's memory.
PREPARE_GUEST = f"""
cp -r /src/{BUILD}/install /tmp
cd /tmp/install/lbr_callstack
PATH=$PWD:$PATH
unset MODPROBE_OPTIONS
export LBR_CALLSTACK_SUSPEND=1
"""

# What an option of the machine promises, and a command by which the guest confirms it.
CLAIMS = {
    "--append=pti=on": {"page-table isolation is active": "grep -qw pti /proc/cpuinfo"},
    "--paging=5": {"5-level paging is active": "grep -qw la57 /proc/cpuinfo"},
    "--nodes=2": {"two NUMA nodes have a CPU and memory":
                  "cd /sys/devices/system/node; grep -qx 0-1 has_cpu && grep -qx 0-1 has_memory"},
    "--defaults": {
        "mitigations are active":
            "grep -q ^Mitigation /sys/devices/system/cpu/vulnerabilities/spectre_v2",
        "the NMI watchdog runs": "grep -qx 1 /proc/sys/kernel/nmi_watchdog",
        "perf may throttle": "grep -qx 25 /proc/sys/kernel/perf_cpu_time_max_percent"},
}

PROGRAM_OUTPUT = re.compile(r"^=== start\n(.*?)^=== status (\d+)$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Machine:
    kernel: str = "6.12"
    cpu: str = "skylake"
    model: list[str] = field(default_factory=list)
    append: list[str] = field(default_factory=list)
    icount: bool = False
    # More options of tools/lab/vm.
    others: list[str] = field(default_factory=list)

    def vm(self, *options: str) -> list[str]:
        return [str(CHECKOUT / "tools/lab/vm"), "--kernel", self.kernel, "--cpu", self.cpu,
                *(f"--model={setting}" for setting in self.model),
                *(f"--append={argument}" for argument in self.append),
                *(["--icount"] if self.icount else []), *self.others, *options, "--"]

    def claims(self) -> dict[str, str]:
        return {claim: command for option in self.vm()
                for claim, command in CLAIMS.get(option, {}).items()}

    def is_meant_to_skip(self, result: tap.Result) -> bool:
        has_ring = (self.cpu in cpus.WITH_LBR and not self.kernel.endswith("-rt")
                    and not {"ring=dead", "ring=hidden"} & set(self.model)
                    and "lbr_callstack.lbr=off" not in self.append)
        lacks = {
            "the CPU has no PMU": self.cpu not in cpus.WITH_PMU,
            "the module uses no LBR here": not has_ring,
            "the CPU is not hybrid": self.cpu != "alderlake",
            "the CPU has no PEBS": self.cpu not in cpus.WITH_PEBS or "pebs=absent" in self.model,
            "the kernel has no deferred unwinding": self.kernel not in ("7.3", "newest"),
            "KVM gives guests no Architectural LBR": self.cpu in cpus.ARCH,
            "no disk can be made": self.kernel == "debug",
        }
        # ktap_helpers.sh has no place for a reason but the name.
        return result.skip_reason is not None and any(
            applies and reason in (result.skip_reason or result.name)
            for reason, applies in lacks.items())


def parse_machine(parser: argparse.ArgumentParser,
                  arguments: Sequence[str]) -> tuple[Machine, argparse.Namespace]:
    """Add the options of tools/lab/vm to @parser, and parse @arguments."""
    parser.add_argument("--kernel", default=Machine.kernel)
    parser.add_argument("--cpu", default=Machine.cpu, type=str.lower)
    parser.add_argument("--model", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--append", action="append", default=[], metavar="ARGUMENT")
    parser.add_argument("--icount", action="store_true")
    for flag in ("--no-module", "--no-load", "--suspends", "--defaults"):
        parser.add_argument(flag, action="append_const", const=flag, dest="flags", default=[])
    passed_on = {"smp": "N", "nodes": "N", "paging": "LEVELS", "timeout": "SECONDS",
                 "share": "DIR", "console": "FILE"}
    for name, metavar in passed_on.items():
        parser.add_argument(f"--{name}", metavar=metavar)
    options = parser.parse_args(arguments)
    others = [f"--{name}={value}" for name in passed_on if (value := getattr(options, name))]
    return Machine(options.kernel, options.cpu, options.model, options.append, options.icount,
                   others + options.flags), options


def build() -> None:
    (CHECKOUT / BUILD).mkdir(parents=True, exist_ok=True)
    with open(CHECKOUT / BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        made = subprocess.run([CHECKOUT / "tools/lab/lab", "run", "--", "sh", "-ec", MAKE],
                              stdout=sys.stderr)
    if made.returncode:
        sys.exit("the kselftests did not build")


def selection(text: str) -> str:
    if text not in GROUPS and text.partition(":")[0] not in PROGRAMS:
        raise argparse.ArgumentTypeError(
            f"'{text}' names none of: {', '.join([*PROGRAMS, *GROUPS])}")
    return text


def command_for(chosen: str) -> str:
    """The guest's command line for PROGRAM[:NAME,...]."""
    program, _, names = chosen.partition(":")
    words = [PROGRAMS[program]]
    is_script = words[0].endswith(".sh")
    for name in filter(None, names.split(",")):
        if name.startswith("-*."):
            words += ["-V", name.removeprefix("-*.")]
        elif name.startswith("*."):
            words += ["-v", name.removeprefix("*.")]
        elif name.startswith("-") and name.endswith(".*"):
            words += ["-F", name[1:-2]]
        elif name.startswith("-"):
            words += ["-T", name.removeprefix("-")]
        else:
            words += ["-r" if is_script or "." in name else "-f", name]
    return shlex.join(words)


def _program_of(command: str) -> str:
    first = next((word for word in command.split() if "=" not in word), "")
    return Path(first).stem.removesuffix("_test")


def run_in(guest_command: Sequence[str], machine: Machine, preparation: str,
           claims: Mapping[str, str], commands: Sequence[str]) -> list[tap.Result]:
    """Boot a guest. There run @preparation, the test of each claim, and @commands."""
    script = "".join([
        preparation,
        *(f"({test}) && echo === {shlex.quote(claim)}\n" for claim, test in claims.items()),
        *(f"echo === start; sh -c {shlex.quote(command)} 2>&1; echo === status $?\n"
          for command in commands)])
    text = ""
    with subprocess.Popen([*guest_command, "sh", "-c", script], stdout=subprocess.PIPE,
                          text=True, errors="replace") as guest:
        for line in guest.stdout or ():
            text += line
            if not re.match(r"# +(RUN|OK) ", line):
                print(f"    {line}", end="", flush=True)

    outputs = PROGRAM_OUTPUT.findall(text)
    results = [replace(result, name=f"{_program_of(command)}:{result.name}", diagnostics="")
               for command, (output, status) in zip(commands, outputs)
               for result in tap.parse(output, int(status))
               if not machine.is_meant_to_skip(result)]
    results += [tap.Result(claim, f"=== {claim}\n" in text) for claim in claims]
    if guest.returncode or len(outputs) != len(commands):
        results.append(tap.Result(f"the guest ended with status {guest.returncode}", ok=False))
    return results


def run_commands(machine: Machine, commands: Sequence[str], *vm_options: str) -> list[tap.Result]:
    """Run shell commands that print TAP in one guest, with the built programs in PATH."""
    preparation = PREPARE_GUEST + "export LBR_CALLSTACK_ICOUNT=1\n" * machine.icount
    return run_in(machine.vm(*vm_options), machine, preparation, machine.claims(), commands)


def expand(selections: Sequence[str]) -> list[str]:
    return [part for chosen in selections for part in GROUPS.get(chosen, [chosen])]


def run(machine: Machine, selections: Sequence[str]) -> list[tap.Result]:
    selections = expand(selections)
    suspends = any(chosen == "power" or "power.suspend" in chosen for chosen in selections)
    return run_commands(machine, [*map(command_for, selections)], *["--suspends"] * suspends)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="A NAME is a fixture (scheduling), a variant (*.lbr) or one test "
        "(scheduling.lbr.forked_child). -forked_child, -*.lbr and -scheduling.* leave tests "
        "out. The options are those of tools/lab/vm.")
    parser.add_argument("selections", nargs="+", type=selection, metavar="PROGRAM[:NAME,...]",
                        help=f"{', '.join(PROGRAMS)}; or a group: {', '.join(GROUPS)}")
    machine, options = parse_machine(parser, sys.argv[1:])
    build()
    return tap.report(run(machine, options.selections))


if __name__ == "__main__":
    sys.exit(main())
