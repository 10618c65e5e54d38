# SPDX-License-Identifier: GPL-2.0
"""What the lab makes of a guest's console."""

import pytest
from lablib import console
from lablib.cache import LabError

OOM_KILL = """[ 9.0] grow invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0
[ 9.0] Call Trace:
[ 9.0]  dump_header+0x43/0x1c0
"""
IN_CGROUP = OOM_KILL + "[ 9.1] memory: usage 45056kB, limit 45056kB, failcnt 12\n"
IN_MACHINE = OOM_KILL + "[ 9.1] Mem-Info:\n"
TRACE = "[ 9.2] Call Trace:\n"


def test_a_cgroups_oom_kill_is_no_trouble():
    console.check(IN_CGROUP + IN_CGROUP)


@pytest.mark.parametrize("text", [IN_MACHINE, IN_MACHINE + IN_CGROUP, TRACE + IN_CGROUP,
                                  IN_CGROUP + TRACE, IN_CGROUP.replace("[ 9.1]", TRACE + "[ 9.1]")],
                         ids=["machine", "machine first", "before", "after", "within"])
def test_any_other_trace_is(text):
    with pytest.raises(LabError):
        console.check(text)


def test_only_a_failed_guests_console_is_kept(tmp_path, monkeypatch):
    guest, failed = tmp_path / "console", tmp_path / "failed"
    monkeypatch.setenv("LBR_LAB_FAILED_CONSOLE", str(failed))
    with console.kept(guest, None):
        guest.write_text("all is well\n")
    assert not failed.exists()
    with pytest.raises(LabError), console.kept(guest, None):
        guest.write_text(TRACE)
        console.check(TRACE)
    assert failed.read_text() == TRACE
