# SPDX-License-Identifier: GPL-2.0
"""In a guest: what 'make demo' runs there."""

from pathlib import Path

from common import CHECKOUT, expect, parse_folded, sh, share

WHOLE = "^sqlite3;[^;]+;__libc_start_main;.*;sqlite3_step;sqlite3VdbeExec"


def test_flame_graphs():
    off, on, lbr = sh(f"'{CHECKOUT}/tools/demo/profile'").split("=== The switch is on")
    assert "__libc_start_main" not in off, off
    for text in (on, lbr):
        expect(r"(?s)samples of cycles.*__libc_start_main.*sqlite3_step.*sqlite3VdbeExec", text)
    for state, least, most in (("off", 0, 0), ("on", 0.9, 1), ("lbr", 0.9, 1)):
        stacks = parse_folded(Path(f"{state}.folded").read_text())
        assert least <= share(stacks, WHOLE, among="sqlite3VdbeExec") <= most, stacks
        expect(r"<title>sqlite3VdbeExec \(", Path(f"{state}.svg").read_text())
