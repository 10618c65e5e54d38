# SPDX-License-Identifier: GPL-2.0
"""In a guest: BCC's tools, as Debian ships them."""

from common import ASLEEP, BUSY, background, expect_whole, parse_folded, prepare_guest, sh


def stacks_from(tool):
    prepare_guest()
    # BCC compiles first, for long, and the program would only slow that down.
    with background("exec nice -n 19 ./program 1000000"):
        return parse_folded(sh(f"sleep 1; {tool} -f -U -p $(pgrep -nx program) 3"))


def test_profile():
    expect_whole(stacks_from("profile-bpfcc -F 199"), BUSY)


def test_offcputime():
    expect_whole(stacks_from("offcputime-bpfcc --state 1"), ASLEEP)
