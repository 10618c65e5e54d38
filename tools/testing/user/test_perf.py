# SPDX-License-Identifier: GPL-2.0
"""In a guest: perf's other commands on the module's recordings."""

import re

from common import (BUSY, SWITCH, background, expect, expect_whole, parse_folded, prepare_guest,
                    recorded_stacks, sh, share, wait_until)

RECORD = "perf record -q --no-buildid --no-bpf-event -F 499 -e cycles:u"


def check_report_children():
    text = sh("perf report --stdio --children --sort symbol -g none")
    shares = {name: (float(children), float(own)) for children, own, name in
              re.findall(r"([\d.]+)% +([\d.]+)% +\[\.\] (\S+)", text)}
    busy = shares["mix"][1]
    assert busy > 50, text
    for caller in ("main", "serve", "compute"):
        children, own = shares[caller]
        assert 0.9 * busy <= children <= 100 and own < 10, text


def check_annotate():
    text = sh("perf annotate --stdio -s mix")
    expect(r"sink = sink \* 31", text)
    assert 99 < sum(map(float, re.findall(r"^ +(\d+\.\d\d) +:", text, re.MULTILINE))) < 101, text


def test_script_children_and_annotate():
    prepare_guest()
    sh(f"{RECORD} -g ./program")
    expect_whole(recorded_stacks(), BUSY)
    check_report_children()
    check_annotate()


def test_the_same_from_branch_records():
    prepare_guest()
    sh(f"{RECORD} --call-graph lbr ./program")
    expect_whole(recorded_stacks(), BUSY)
    check_report_children()
    check_annotate()


def test_stitch_lbr_does_no_harm():
    prepare_guest()
    sh(f"DEPTH=60 {RECORD} --call-graph lbr ./program")
    expect("compute", sh("perf report --stdio --stitch-lbr"))
    stacks = recorded_stacks()
    assert share(stacks, r"^program;\[cut\](;serve)+;compute;mix$", among=";mix$") >= 0.9, stacks
    assert recorded_stacks("--stitch-lbr") == stacks


def test_switch_off_gives_no_callers():
    """Without this, the other tests could be passing on frame pointers."""
    prepare_guest()
    SWITCH.write_text("0")
    sh(f"{RECORD} -g ./program")
    assert share(recorded_stacks(), BUSY, among=";mix$") == 0


# The program's file exists only inside, where it is process 1.
CONTAINER = ("unshare --pid --mount --fork --mount-proc sh -c "
             "'mount -t tmpfs none /opt; cp program /opt; {}'")


def test_namespaces_from_outside():
    prepare_guest()
    with background(CONTAINER.format("exec /opt/program 1000000")):
        wait_until(lambda: sh("pgrep -x program || true"))
        sh(f"test ! -e /opt/program; {RECORD} -g -p $(pgrep -nx program) sleep 2")
        expect_whole(recorded_stacks(), BUSY)


def test_namespaces_from_inside():
    prepare_guest()
    text = sh(CONTAINER.format(f"{RECORD} -g /opt/program; perf script | lbr-callstack fold"))
    expect_whole(parse_folded(text), BUSY)
