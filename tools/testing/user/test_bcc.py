# SPDX-License-Identifier: GPL-2.0
"""In a guest: BCC's tools, as Debian ships them, and our reading of what they print."""

from pathlib import Path

from common import (ASLEEP, BUSY, background, compile_program, expect, expect_whole, parse_folded,
                    prepare_guest, sh, share)


def stacks_from(tool, program="program"):
    prepare_guest()
    # BCC compiles first, for long, and the program would only slow that down.
    with background(f"TROUBLE=leak exec nice -n 19 {compile_program(program)} 1000000"):
        text = sh(f"""sleep 1; {tool.format(pid=f'$(pgrep -nx {program})')} |
                      lbr-callstack report -i - -o a.folded -o a.svg""")
    return parse_folded(Path("a.folded").read_text()), text


def test_profile():
    expect_whole(stacks_from("profile-bpfcc -F 199 -f -U -p {pid} 3")[0], BUSY)


def test_offcputime():
    stacks, text = stacks_from("offcputime-bpfcc --state 1 -p {pid} 3")
    expect_whole(stacks, ASLEEP)
    expect(r"(?s)microseconds\n.*Heaviest functions:\n[^\n]* wait_for_work ", text)


def test_memleak():
    stacks, text = stacks_from("memleak-bpfcc -p {pid} 3 2", "troubled")
    assert share(stacks, ";leak;(remember|grow_cache)") > 0.9
    expect(r"(?s) bytes\n.* remember", text)
