# SPDX-License-Identifier: GPL-2.0
"""Why a machine gives no whole chains, or gives them without the LBR ring."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import MODULE
from .machine import SWITCH, SYSFS, Machine

NEEDED_OPTIONS = ("MODULES", "PERF_EVENTS", "SECURITY", "KPROBES", "TRACEPOINTS",
                  "DYNAMIC_FTRACE_WITH_REGS")
REFUSED_OPTIONS = ("LTO",)

OLDEST_LINUX = (6, 1)
# RHEL 9 calls every kernel 5.14.0. This is the build that 9.3 came with.
OLDEST_RHEL_9_BUILD = 362

HASWELL = 0x3c
# Numbered after Haswell, yet without a call-stack mode: Ivy Bridge servers,
# Silvermont, Airmont and Xeon Phi.
LATE_OLD_MODELS = (0x3e, 0x4a, 0x4c, 0x4d, 0x57, 0x5a, 0x5d, 0x75, 0x85)
SAPPHIRE_RAPIDS = 0x8f
# Numbered after Sapphire Rapids, yet without Architectural LBR: Tremont, and
# Kaby Lake to Rocket Lake.
LATE_LEGACY_MODELS = (0x96, 0x9c, 0x9d, 0x9e, 0xa5, 0xa6, 0xa7)

TURN_ON = f"echo 1 | sudo tee /{SWITCH}"
OTHER_METHODS = "Here, use frame pointers or 'perf record --call-graph dwarf'."


class Cause(NamedTuple):
    cause: str
    message: str
    remedy: str


def is_too_old(release: str) -> bool:
    rhel = re.match(r"5\.14\.0-(\d+)\b.*\.el9", release)
    if rhel:
        return int(rhel[1]) < OLDEST_RHEL_9_BUILD
    version = re.match(r"(\d+)\.(\d+)", release)
    return version is not None and (int(version[1]), int(version[2])) < OLDEST_LINUX


def platform_problems(machine: Machine) -> Iterator[Cause]:
    # "lm" is long mode.
    if "lm" not in machine.flags:
        yield Cause("not_x86_64", "This is not an x86-64 machine.", OTHER_METHODS)
        return
    if is_too_old(machine.release):
        yield Cause("kernel_too_old", f"Linux {machine.release} is too old: the module needs "
                    "Linux 6.1, or RHEL 9.3.", "Boot a newer kernel, such as Ubuntu's HWE kernel "
                    f"or one from Debian's backports.\n{OTHER_METHODS}")
        return
    options = set(re.findall(r"^CONFIG_(\w+)=y$", machine.config(), re.MULTILINE))
    faults = [f"lacks CONFIG_{name}" for name in NEEDED_OPTIONS if name not in options]
    faults += [f"has CONFIG_{name}" for name in REFUSED_OPTIONS if name in options]
    if options and faults:
        yield Cause("kernel_option", f"This kernel {', '.join(faults)}.",
                    "Boot your distribution's standard kernel, or rebuild this one.")


def load_problem(machine: Machine) -> Cause:
    module = machine.module_file()
    signing = "See SECURE BOOT in 'man lbr-callstack'."
    if machine.number("proc/sys/kernel/modules_disabled"):
        return Cause("modules_disabled", "The module is not loaded, and kernel.modules_disabled "
                     "forbids loading it.", "Load it at boot, before that setting is applied.")
    if not module:
        return Cause("module_not_installed",
                     f"The module is not loaded, and not installed for Linux {machine.release}.",
                     "Install this kernel's headers, then the package lbr-callstack-dkms, or "
                     "run 'sudo make install' in the source tree.")
    if machine.demands_signature() and not machine.is_signed(module):
        return Cause("module_not_signed", "The module is not signed, and this kernel loads only "
                     "signed modules.", f"Sign it with an enrolled key. {signing}")
    if file := machine.forbids_unsupported_modules():
        return Cause("module_unsupported", "The module is not loaded, and modprobe is set to "
                     "refuse modules that SUSE does not support.",
                     f"sudo modprobe --allow-unsupported-modules {MODULE}\n{TURN_ON}\n"
                     "For every load, also by --enable and at boot, set "
                     f"'allow_unsupported_modules 1' in /etc/modprobe.d/{file}.")
    if machine.demands_signature():
        doubt = f"If its key is rejected, enrol that key. {signing}"
    else:
        doubt = "If modprobe fails, 'sudo dmesg' names the cause."
    return Cause("module_not_loaded", "The module is not loaded.",
                 f"sudo modprobe {MODULE}\n{TURN_ON}\n{doubt}")


def perf_problems(machine: Machine) -> Iterator[Cause]:
    refusal = machine.perf_refusal()
    paranoid = machine.number("proc/sys/kernel/perf_event_paranoid") or 0
    if refusal and paranoid > 2:
        yield Cause("perf_event_paranoid", f"kernel.perf_event_paranoid is {paranoid}, which "
                    "forbids this user to profile.", "sudo sysctl kernel.perf_event_paranoid=2\n"
                    "That lets users profile their own programs. Or profile as root.")
    elif refusal:
        yield Cause("perf_denied", f"This user may not open perf events: {refusal}.",
                    "Allow perf_event_open() in the container's seccomp filter or the "
                    "security policy, or profile from the host.")
    if machine.number("proc/sys/kernel/perf_event_max_stack") == 0:
        yield Cause("max_stack_zero", "kernel.perf_event_max_stack is 0, so chains are empty.",
                    "sudo sysctl kernel.perf_event_max_stack=127")


def find_problems(machine: Machine) -> list[Cause]:
    """All that keeps this user from whole chains."""
    # A module that loaded has checked the CPU and the kernel itself.
    if not machine.loaded:
        return list(platform_problems(machine)) or [load_problem(machine), *perf_problems(machine)]
    switch = [] if machine.switch() else [Cause("switch_off", "The switch is off.", TURN_ON)]
    return [*switch, *perf_problems(machine)]


def cpu_without_ring(machine: Machine) -> Cause | None:
    if machine.cpu.get("vendor_id") != "GenuineIntel":
        return Cause("not_intel", "This is not an Intel CPU, so it has no call-stack LBR.", "")

    family, model = int(machine.cpu["cpu family"]), int(machine.cpu["model"])
    too_old = (model < HASWELL or model in LATE_OLD_MODELS) if family == 6 else family <= 15
    has_lbr = machine.pmu_file("caps/branches")
    # A virtual machine may name an older CPU than the one that it runs on.
    if "hypervisor" in machine.flags and not has_lbr:
        remedy = "For the ring, use a bare-metal machine."
        # KVM gives guests no Architectural LBR.
        if family == 6 and not too_old and (model < SAPPHIRE_RAPIDS or model in LATE_LEGACY_MODELS):
            remedy += " Or, if the host has this very CPU, have it pass the PMU and LBR through."
        return Cause("vm_hides_lbr", "This is a virtual machine that hides the LBR.", remedy)
    if too_old:
        return Cause("cpu_too_old", "This CPU's LBR has no call-stack mode, which came with "
                     "Haswell and Goldmont.", "")
    if not has_lbr:
        return Cause("no_lbr_driver", "This kernel found no LBR on this CPU.",
                     "For the ring, boot a newer kernel. 'dmesg | grep Performance' shows what "
                     "this one found.")
    return None


def find_ring_note(machine: Machine) -> Cause | None:
    """Why chains are, or will be, taken without the ring."""
    if not machine.loaded:
        return None if any(platform_problems(machine)) else cpu_without_ring(machine)
    if machine.counter("ring_depth") == 0:
        return cpu_without_ring(machine) or Cause(
            "ring_unused", f"The module does not use the LBR: "
            f"{machine.read(f'{SYSFS}/ring_absence').rstrip('.')}.", "")
    busy = machine.counter("ring_busy_cpus")
    if busy:
        guest = "" if "arch_lbr" in machine.flags else "a KVM guest, "
        return Cause("ring_busy", f"Another user holds the LBR ring on {busy} of the CPUs.",
                     "For the ring, wait for it to end, or stop it: 'perf record -b', "
                     f"{guest}Intel PT, BTS or BPF branch snapshots.")
    return None
