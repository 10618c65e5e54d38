# SPDX-License-Identifier: GPL-2.0
"""In a guest, with or without an LBR: from an installed module to a picture."""

import json
from pathlib import Path

from common import BUSY, SWITCH, expect, expect_whole, parse_folded, provide_commands, sh


def test_record_enable():
    """First in its guest, so that nothing keeps the module loaded."""
    provide_commands()
    sh("modprobe -r lbr_callstack")
    expect("(?s)not loaded.*--enable", sh("lbr-callstack record ./program", status=1))

    text = sh("lbr-callstack record --enable -o cpu.svg -o cpu.folded -- ./program 100")
    has_pmu = Path("/sys/bus/event_source/devices/cpu").exists()
    expect(f"samples of {'cycles' if has_pmu else 'cpu-clock'}", text)
    assert SWITCH.read_text() == "0\n"
    expect_whole(parse_folded(Path("cpu.folded").read_text()), BUSY)
    expect(r"<title>compute \(", Path("cpu.svg").read_text())

    SWITCH.write_text("1")
    report = json.loads(sh("lbr-callstack status --json"))
    assert bool(report["notes"]) == (not report["ring"]["depth"]) == (not has_pmu)
