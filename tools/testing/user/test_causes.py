# SPDX-License-Identifier: GPL-2.0
"""'lbr-callstack status' on copies of /proc and /sys, one fault at a time."""

import gzip
import json
import re
import tempfile
from pathlib import Path

import pytest

from common import CHECKOUT, COMMAND, NEW_ENOUGH, TOO_OLD, expect, sh
from lbr_callstack import causes as rules, prometheus, status
from lbr_callstack.machine import Machine

PMU = "sys/bus/event_source/devices/cpu"
COUNTERS = "sys/kernel/lbr_callstack"
CONFIG = """CONFIG_MODULES=y
CONFIG_PERF_EVENTS=y
CONFIG_SECURITY=y
CONFIG_KPROBES=y
CONFIG_TRACEPOINTS=y
CONFIG_DYNAMIC_FTRACE_WITH_REGS=y
CONFIG_LTO_NONE=y
CONFIG_PREEMPT_RT=y
"""


def cpu(model=0x55, family=6, vendor="GenuineIntel", flags="fpu pdcm"):
    return {"proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
            f"model\t\t: {model}\nmodel name\t: A \"CPU\"\nflags\t\t: lm {flags}\n\n"}


INSTALLED = cpu() | {
    "proc/sys/kernel/osrelease": "6.12", "boot/config-6.12": CONFIG,
    "proc/sys/kernel/perf_event_paranoid": 2, "proc/sys/kernel/perf_event_max_stack": 127,
    "lib/modules/6.12/modules.dep": "updates/dkms/lbr_callstack.ko.xz:",
    f"{PMU}/caps/branches": 32}
WORKING = INSTALLED | {f"{COUNTERS}/enabled": 1, f"{COUNTERS}/ring_depth": 32,
                       f"{COUNTERS}/ring_busy_cpus": 0, f"{COUNTERS}/ring_absence": ""}
RINGLESS = WORKING | {f"{COUNTERS}/ring_depth": 0, f"{COUNTERS}/ring_absence": "lbr=off was given"}
OFF = {f"{COUNTERS}/enabled": 0}
NO_LBR = {f"{PMU}/caps/branches": None}


def make_machine(files, refusal=None, signed=False):
    root = Path(tempfile.mkdtemp(dir="."))
    for name, value in files.items():
        if value is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
    machine = Machine(root)
    machine.perf_refusal = lambda: refusal
    machine.is_signed = lambda module: signed
    return machine


def examine(files, **answers):
    report = status.examine(make_machine(files, **answers))
    return json.loads(json.dumps(report)), "\n".join(status.describe(report))


def check(files, causes, pattern="", note="", **answers):
    report, text = examine(files, **answers)
    assert [problem["cause"] for problem in report["problems"]] == causes.split(), text
    assert [entry["cause"] for entry in report["notes"]] == note.split(), text
    assert report["works"] == (not causes)
    expect(f"^Whole call chains: {'no' if causes else 'yes'}", text)
    expect(pattern, " ".join(text.split()))
    for cause in (*causes.split(), *note.split()):
        assert f".B {cause}\n" in COMMAND.with_suffix(".1").read_text()
    return text


def test_works():
    check(WORKING, "", "none taken yet")


def test_not_x86_64():
    check(INSTALLED | {"proc/cpuinfo": "processor\t: 0\nCPU implementer\t: 0x41"}, "not_x86_64",
          "--call-graph dwarf")


def test_amd_works_without_the_ring():
    amd = cpu(family=25, vendor="AuthenticAMD")
    check(INSTALLED | amd, "module_not_loaded", note="not_intel")
    check(RINGLESS | amd, "", "Cost: Without the ring.* generated code.*Ring: none", "not_intel")


def test_cpu_too_old_for_the_ring():
    sandy_bridge, ivy_bridge_x, silvermont, knights_landing = 0x2d, 0x3e, 0x4d, 0x57
    for model in (sandy_bridge, ivy_bridge_x, silvermont, knights_landing):
        check(RINGLESS | cpu(model), "", "Haswell", "cpu_too_old")
    check(RINGLESS | cpu(4, family=15) | NO_LBR, "", note="cpu_too_old")


def test_cpu_new_enough():
    for processor in (cpu(0x3c), cpu(0x5c), cpu(0x8f), cpu(1, family=19)):
        check(INSTALLED | processor, "module_not_loaded")


def test_vm_hides_lbr():
    check(RINGLESS | cpu(flags="hypervisor") | NO_LBR, "", "bare-metal.*through", "vm_hides_lbr")
    check(RINGLESS | cpu(6, family=15, flags="hypervisor") | NO_LBR, "", note="vm_hides_lbr")
    check(INSTALLED | cpu(flags="fpu hypervisor"), "module_not_loaded")


def test_no_advice_about_kvm_with_architectural_lbr():
    for family, model in ((6, 0x8f), (6, 0x97), (6, 0xcf), (6, 0xad), (19, 1)):
        guest = RINGLESS | cpu(model, family, flags="hypervisor") | NO_LBR
        assert "through" not in check(guest, "", "bare-metal", "vm_hides_lbr")
    host = WORKING | cpu(0x8f, flags="arch_lbr") | {f"{COUNTERS}/ring_busy_cpus": 1}
    assert "KVM" not in check(host, "", note="ring_busy")


def test_no_lbr_driver():
    check(RINGLESS | NO_LBR, "", "newer kernel", "no_lbr_driver")


def test_ring_unused():
    check(RINGLESS, "", "lbr=off was given", "ring_unused")


@pytest.mark.parametrize("release", TOO_OLD)
def test_kernel_too_old(release):
    check(INSTALLED | {"proc/sys/kernel/osrelease": release}, "kernel_too_old",
          f"{re.escape(release)} is too old.*6.1, or RHEL 9.3")


def test_kernel_new_enough():
    for release in NEW_ENOUGH:
        check(INSTALLED | {"proc/sys/kernel/osrelease": release}, "module_not_installed")


def test_kernel_option():
    lacking = CONFIG.replace("CONFIG_SECURITY=y", "CONFIG_SECURITYFS=y")
    check(INSTALLED | {"boot/config-6.12": lacking}, "kernel_option", "lacks CONFIG_SECURITY\\.")
    check(INSTALLED | {"proc/config.gz": gzip.compress(f"{CONFIG}CONFIG_LTO=y".encode())},
          "kernel_option", "has CONFIG_LTO")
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
    check(WORKING | OFF, "switch_off", f"tee /{COUNTERS}/enabled")


def test_sles_refuses_unsupported_modules():
    name = "modprobe.d/10-unsupported-modules.conf"
    sles = INSTALLED | {f"lib/{name}": "# allow_unsupported_modules 1\nallow_unsupported_modules 0"}
    check(sles, "module_unsupported", f"--allow-unsupported-modules lbr_callstack.*/etc/{name}")
    for allowing in (f"etc/{name}", "lib/modprobe.d/20-workstation.conf"):
        check(sles | {allowing: "allow_unsupported_modules 1"}, "module_not_loaded")
    check(sles | {f"etc/{name}": ""}, "module_not_loaded")
    check(sles | {"etc/modprobe.d/00-early.conf": "allow_unsupported_modules 1"},
          "module_unsupported")
    check(sles | WORKING, "")


def test_ring_busy():
    check(WORKING | {f"{COUNTERS}/ring_busy_cpus": 3}, "", "on 3 of the CPUs. Cost:.*KVM",
          "ring_busy")


def test_perf_event_paranoid():
    paranoid = WORKING | {"proc/sys/kernel/perf_event_paranoid": 3}
    check(paranoid, "perf_event_paranoid", "paranoid=2", refusal="Permission denied")
    check(paranoid, "")


def test_perf_denied():
    check(WORKING, "perf_denied", "not permitted.*seccomp", refusal="Operation not permitted")


def test_max_stack_zero():
    check(WORKING | {"proc/sys/kernel/perf_event_max_stack": 0}, "max_stack_zero")


def test_all_causes_at_once():
    check(WORKING | OFF | {"proc/sys/kernel/perf_event_paranoid": 4},
          "switch_off perf_event_paranoid", refusal="Permission denied")


def test_share_of_cut_chains():
    counts = {"chains_whole": 192, "chains_cut": 8, "cut_too_deep": 2, "cut_no_rule": 6}
    report, text = examine(WORKING | {f"{COUNTERS}/{name}": n for name, n in counts.items()})
    assert report["chains"]["cut_percent"] == 4 and report["chains"]["cut_reasons"]["no_rule"] == 6
    expect(r"200 .* 8 cut \(4.00%\)\n +3.00% +no_rule.*\n +1.00% +too_deep.*$", text)


def test_released_json_keys_stay():
    report, _ = examine(RINGLESS)
    assert set(report) >= {"works", "problems", "cpu", "kernel", "module_version", "switch", "ring",
                           "chains", "perf_event_paranoid", "perf_event_max_stack"}
    assert set(report["ring"]) >= {"depth", "busy_cpus", "yields", "stops"}
    assert set(report["chains"]) >= {"whole", "cut", "cut_percent", "cut_reasons"}


def test_node_exporter_reads_the_metrics():
    counts = {"chains_whole": 192, "cut_no_rule": 6, "cut_new": 2, "table_bytes": 4096}
    machine = make_machine(WORKING | OFF | {f"{COUNTERS}/{name}": n for name, n in counts.items()})
    Path("lbr_callstack.prom").write_text(
        "\n".join(prometheus.metrics(machine, status.examine(machine))) + "\n")
    # In a network of its own, so that the port is free.
    text = sh("""unshare --net bash -ec '
        ip link set lo up
        prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \\
            --collector.disable-defaults --collector.textfile --collector.textfile.directory=. &
        trap "kill $!" EXIT
        for i in {1..300}; do busybox wget -qO- 127.0.0.1:9100/metrics && break; sleep 0.1; done
        '""")
    assert set(text.splitlines()) >= {
        "node_textfile_scrape_error 0", "lbr_callstack_works 0", "lbr_callstack_enabled 0",
        'lbr_callstack_problem{cause="switch_off"} 1', "lbr_callstack_chains_whole_total 192",
        "# TYPE lbr_callstack_chains_whole_total counter", "lbr_callstack_table_bytes 4096",
        'lbr_callstack_cuts_total{reason="no_rule"} 6', 'lbr_callstack_cuts_total{reason="new"} 2'}


def test_kernel_options_are_the_same_everywhere():
    """Four files name them, since none of their readers can include another."""
    def names(path, lines):
        found = re.findall(f"^{lines}(.*)$", (CHECKOUT / path).read_text(), re.MULTILINE)
        return re.findall(r"!?\w+", " ".join(found).replace("CONFIG_", ""))

    kbuild = "arch/x86/events/intel/lbr_callstack/Kbuild"
    wanted = {*names(kbuild, "needed := "), *(f"!{name}" for name in names(kbuild, "refused := "))}
    assert set(names("Kconfig", r"\tdepends on (?!LBR_CALLSTACK)")) == wanted
    assert {*names("tools/packaging/dkms.conf", r"BUILD_EXCLUSIVE_CONFIG\+?="), "X86_64"} == wanted
    assert {*rules.NEEDED_OPTIONS, *(f"!{name}" for name in rules.REFUSED_OPTIONS),
            "X86_64"} == wanted | {"MODULES"}


def test_three_jobs_need_only_python():
    bare = f"/usr/bin/python3 -S '{COMMAND}'"
    assert sh(f"{bare} fold", stdin="a 1 1.0: e:\n\t1 f\n") == "a;f 1\n"
    assert sh(f"{bare} label", stdin="0xfff\n") == "[cut]\n"
    expect("lbr_callstack_works [01]", sh(f"{bare} status --prometheus"))
    expect("^lbr-callstack: not installed: protobuf.*\n.*apt-get install python3-protobuf\n",
           sh(f"{bare} report -o a.pb.gz", status=1))


def test_command_line():
    expect("status(.|\n)*label(.|\n)*fold", sh(f"'{COMMAND}' --help"))
    expect("--json", sh(f"'{COMMAND}' status --help"))
    expect("required: COMMAND", sh(f"'{COMMAND}'", status=2))
    expect("invalid choice: 'stat'", sh(f"'{COMMAND}' stat", status=2))
