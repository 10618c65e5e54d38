# SPDX-License-Identifier: GPL-2.0
"""'lbr-callstack status' on copies of /proc and /sys, one fault at a time."""

import gzip
import json
import re
import runpy
from pathlib import Path

from common import CHECKOUT, COMMAND, expect, sh

tool = runpy.run_path(str(COMMAND))

PMU = "sys/bus/event_source/devices/cpu"
COUNTERS = "sys/kernel/lbr_callstack"
CONFIG = """CONFIG_MODULES=y
CONFIG_PERF_EVENTS=y
CONFIG_CPU_SUP_INTEL=y
CONFIG_SECURITY=y
CONFIG_KPROBES=y
CONFIG_TRACEPOINTS=y
CONFIG_DYNAMIC_FTRACE_WITH_REGS=y
CONFIG_LTO_NONE=y
# CONFIG_PREEMPT_RT is not set
"""


def cpu(model=0x55, family=6, vendor="GenuineIntel", flags="fpu pdcm"):
    return {"proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
            f"model\t\t: {model}\nmodel name\t: A \"CPU\"\nflags\t\t: {flags}\n\nprocessor\t: 1\n"}


INSTALLED = cpu() | {
    "proc/sys/kernel/osrelease": "6.12", "boot/config-6.12": CONFIG,
    "proc/sys/kernel/perf_event_paranoid": 2, "proc/sys/kernel/perf_event_max_stack": 127,
    "lib/modules/6.12/modules.dep": "updates/dkms/lbr_callstack.ko.xz:",
    f"{PMU}/caps/branches": 32}
WORKING = INSTALLED | {f"{PMU}/lbr_callstack": 1, f"{COUNTERS}/ring_busy_cpus": 0}
NO_LBR = {f"{PMU}/caps/branches": None}


def examine(files, refusal=None, signed=False):
    root = Path(sh("mktemp -d -p .").strip())
    for name, value in files.items():
        if value is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
    machine = tool["Machine"](root)
    machine.perf_refusal = lambda: refusal
    machine.is_signed = lambda module: signed
    report = tool["examine"](machine)
    return json.loads(json.dumps(report)), "\n".join(tool["describe"](report))


def check(files, causes, pattern="", **answers):
    report, text = examine(files, **answers)
    assert [problem["cause"] for problem in report["problems"]] == causes.split(), text
    assert report["works"] == (not causes)
    expect(f"^Whole call chains: {'no' if causes else 'yes'}", text)
    expect(pattern, " ".join(text.split()))
    for cause in causes.split():
        assert f".B {cause}\n" in COMMAND.with_suffix(".1").read_text()


def test_works():
    check(WORKING, "", "none taken yet")


def test_not_intel():
    check(INSTALLED | cpu(family=25, vendor="AuthenticAMD"), "not_intel", "--call-graph dwarf")
    check(INSTALLED | {"proc/cpuinfo": "processor\t: 0\nCPU implementer\t: 0x41"}, "not_intel")


def test_cpu_too_old():
    sandy_bridge, ivy_bridge_x, silvermont, knights_landing = 0x2d, 0x3e, 0x4d, 0x57
    for model in (sandy_bridge, ivy_bridge_x, silvermont, knights_landing):
        check(INSTALLED | cpu(model), "cpu_too_old", "Haswell")
    check(INSTALLED | cpu(4, family=15) | NO_LBR, "cpu_too_old")


def test_cpu_new_enough():
    for processor in (cpu(0x3c), cpu(0x5c), cpu(0x8f), cpu(1, family=19)):
        check(INSTALLED | processor, "module_not_loaded")


def test_vm_hides_lbr():
    check(INSTALLED | cpu(flags="fpu hypervisor") | NO_LBR, "vm_hides_lbr", "bare-metal")
    check(INSTALLED | cpu(6, family=15, flags="hypervisor") | NO_LBR, "vm_hides_lbr")
    check(INSTALLED | cpu(flags="fpu hypervisor"), "module_not_loaded")


def test_no_lbr_driver():
    check(INSTALLED | NO_LBR, "no_lbr_driver", "newer kernel")


def test_kernel_option():
    lacking = CONFIG.replace("CONFIG_SECURITY=y", "CONFIG_SECURITYFS=y")
    check(INSTALLED | {"boot/config-6.12": lacking}, "kernel_option", "lacks CONFIG_SECURITY\\.")
    check(INSTALLED | {"proc/config.gz": gzip.compress(f"{CONFIG}CONFIG_PREEMPT_RT=y".encode())},
          "kernel_option", "has CONFIG_PREEMPT_RT")
    check(INSTALLED | {"boot/config-6.12": None}, "module_not_loaded")


def test_modules_disabled():
    check(INSTALLED | {"proc/sys/kernel/modules_disabled": 1}, "modules_disabled", "at boot")


def test_module_not_installed():
    check(INSTALLED | {"lib/modules/6.12/modules.dep": "updates/lbr_callstack_kunit.ko:"},
          "module_not_installed", "make install")


def test_module_not_signed():
    lockdown = "sys/kernel/security/lockdown"
    locked = INSTALLED | {lockdown: "none [integrity] confidentiality"}
    check(locked, "module_not_signed", "SECURE BOOT")
    check(locked, "module_not_loaded", "enrol that key", signed=True)
    check(INSTALLED | {lockdown: "[none] integrity confidentiality"}, "module_not_loaded")


def test_switch_off():
    check(WORKING | {f"{PMU}/lbr_callstack": 0}, "switch_off", f"tee /{PMU}/lbr_callstack")


def test_hybrid_cpu():
    hybrid = {name.replace(PMU, f"{PMU}_core"): value for name, value in WORKING.items()}
    check(hybrid, "")
    check(hybrid | {f"{PMU}_core/lbr_callstack": 0}, "switch_off", "cpu_core/lbr_callstack")


def test_ring_busy():
    check(WORKING | {f"{COUNTERS}/ring_busy_cpus": 3}, "ring_busy", "on 3 of the CPUs")


def test_perf_event_paranoid():
    paranoid = WORKING | {"proc/sys/kernel/perf_event_paranoid": 3}
    check(paranoid, "perf_event_paranoid", "paranoid=2", refusal="Permission denied")
    check(paranoid, "")


def test_perf_denied():
    check(WORKING, "perf_denied", "not permitted.*seccomp", refusal="Operation not permitted")


def test_max_stack_zero():
    check(WORKING | {"proc/sys/kernel/perf_event_max_stack": 0}, "max_stack_zero")


def test_all_causes_at_once():
    check(WORKING | {f"{PMU}/lbr_callstack": 0, "proc/sys/kernel/perf_event_paranoid": 4},
          "switch_off perf_event_paranoid", refusal="Permission denied")


def test_share_of_cut_chains():
    counts = {"chains_whole": 192, "chains_cut": 8, "cut_too_deep": 2, "cut_no_rule": 6}
    report, text = examine(WORKING | {f"{COUNTERS}/{name}": n for name, n in counts.items()})
    assert report["chains"]["cut_percent"] == 4 and report["chains"]["cut_reasons"]["no_rule"] == 6
    expect(r"200 .* 8 cut \(4.00%\)\n +3.00% +no_rule.*\n +1.00% +too_deep.*$", text)


def test_kernel_options_are_the_same_everywhere():
    """Four files name them, since none of their readers can include another."""
    def names(path, lines):
        found = re.findall(f"^{lines}(.*)$", (CHECKOUT / path).read_text(), re.MULTILINE)
        return re.findall(r"!?\w+", " ".join(found).replace("CONFIG_", ""))

    kbuild = "arch/x86/events/intel/lbr_callstack/Kbuild"
    wanted = {*names(kbuild, "needed := "), *(f"!{name}" for name in names(kbuild, "refused := "))}
    assert set(names("Kconfig", r"\tdepends on (?!LBR_CALLSTACK)")) == wanted
    assert {*names("tools/packaging/dkms.conf", r"BUILD_EXCLUSIVE_CONFIG\+?="), "X86_64"} == wanted
    assert {*tool["NEEDED_OPTIONS"], *(f"!{name}" for name in tool["REFUSED_OPTIONS"]),
            "X86_64"} == wanted | {"MODULES"}


def test_command_line():
    expect("status(.|\n)*label(.|\n)*fold", sh(f"'{COMMAND}' --help"))
    expect("--json", sh(f"'{COMMAND}' status --help"))
    expect("required: COMMAND", sh(f"'{COMMAND}'", status=2))
    expect("invalid choice: 'stat'", sh(f"'{COMMAND}' stat", status=2))
