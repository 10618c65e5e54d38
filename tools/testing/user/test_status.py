# SPDX-License-Identifier: GPL-2.0
"""In a guest: 'lbr-callstack status' on the real module and kernel."""

import json
from pathlib import Path

from common import AS_NOBODY, COMMAND, SWITCH, background, prepare_guest, sh, wait_until
from lbr_callstack.status import CUT_REASONS

COUNTERS = Path("/sys/kernel/lbr_callstack")
RELEASED_REASONS = {"too_deep", "no_rule", "missing_page", "bad_stack", "low_address", "budget",
                    "no_context"}


def check(causes, user=AS_NOBODY):
    # The checkout may be closed to other users.
    report = json.loads(sh(f"cp -rL '{COMMAND.parent}' /tmp; chmod -R a+rX /tmp/lbr-callstack; "
                           f"{user} /tmp/lbr-callstack/lbr-callstack status --json",
                           status=1 if causes else 0))
    assert [problem["cause"] for problem in report["problems"]] == causes, report
    return report


def test_perf_event_paranoid():
    prepare_guest()
    sh("sysctl kernel.perf_event_paranoid=3")
    check(["perf_event_paranoid"])
    check([], user="")
    sh("sysctl kernel.perf_event_paranoid=2")
    report = check([])
    reasons = {path.name.removeprefix("cut_") for path in COUNTERS.glob("cut_*")}
    assert set(report["chains"]["cut_reasons"]) == reasons == set(CUT_REASONS)
    assert reasons >= RELEASED_REASONS
    assert None not in (*report.values(), *report["ring"].values()), report


def test_ring_busy():
    prepare_guest()
    busy = COUNTERS / "ring_busy_cpus"
    with background("exec perf record -q -a -b -c 100000000"):
        wait_until(lambda: int(busy.read_text()))
        assert check([])["notes"][0]["cause"] == "ring_busy"
    wait_until(lambda: not int(busy.read_text()))


def test_switch_off():
    prepare_guest()
    SWITCH.write_text("0")
    check(["switch_off"])


def test_module_not_loaded_or_not_signed():
    """Last in its guest, since a kernel cannot stop demanding signatures."""
    prepare_guest()
    wait_until(lambda: Path("/sys/module/lbr_callstack/refcnt").read_text() == "0\n")
    sh("rmmod lbr_callstack")
    check(["module_not_loaded"])
    sh("echo 1 >/sys/module/module/parameters/sig_enforce")
    check(["module_not_signed"])
    sh("modprobe lbr_callstack", status=1)

    sh("""openssl req -x509 -nodes -subj /CN=test -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
              -keyout key -out key
          /lib/modules/$(uname -r)/build/scripts/sign-file sha256 key key \
              $(modinfo -n lbr_callstack)""")
    assert "enrol" in check(["module_not_loaded"])["problems"][0]["remedy"]
