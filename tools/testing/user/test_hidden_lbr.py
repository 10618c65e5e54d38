# SPDX-License-Identifier: GPL-2.0
"""In a guest with a recent Intel CPU whose hypervisor passes the PMU through, but not the LBR."""

import json

from common import expect, prepare_guest, sh


def test_the_hypervisor_is_blamed():
    prepare_guest()
    report = json.loads(sh("lbr-callstack status --json"))
    assert [note["cause"] for note in report["notes"]] == ["vm_hides_lbr"]
    for text in (report["ring"]["absence"], sh("dmesg | grep lbr_callstack")):
        expect("hypervisor", text)
        assert "Haswell" not in text
