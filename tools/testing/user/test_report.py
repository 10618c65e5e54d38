# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'report' and 'fold' on what perf records from software events.

No module is loaded, so the programs have frame pointers.
"""

import re
from pathlib import Path

import pytest

from common import (BUSY, COMMAND, FRAME_POINTERS, compile_program, expect, mount_sysfs,
                    parse_folded, pprof, sh, share)

RECORD = "perf record -q --no-bpf-event -g"
CLOCK = "-e cpu-clock -c 200000"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    """perf keeps a copy of each profiled file in ~/.debug."""
    mount_sysfs()
    monkeypatch.setenv("HOME", str(tmp_path))


def record(options=CLOCK, flags=FRAME_POINTERS, prepare=":"):
    sh(f"cp {compile_program('program', flags)} .; {prepare}; {RECORD} {options} ./program")


def report(options="", status=0, environment=""):
    return sh(f"{environment} '{COMMAND}' report {options}", status)


def folded(options="", environment=""):
    report(f"-o out.folded {options}", environment=environment)
    return parse_folded(Path("out.folded").read_text())


def file_offsets(program):
    """Of each function, by binutils."""
    return {name: offset for name, offset in
            re.findall(r"<(\w+)> \(File Offset: (\w+)\):", sh(f"objdump -dF {program}"))}


def test_widths_agree_with_perf_report():
    sh(f"{RECORD} -F 2000 -e page-faults -e cpu-clock {compile_program('faults', FRAME_POINTERS)}")
    text = sh("perf report --stdio --no-children -g none --sort sym --show-total-period")
    wanted = {name: int(period) for period, name in re.findall(
        r"(\d+) +\[\.\] (seldom|often)", text.partition("'cpu-clock")[0])}
    assert wanted["seldom"] < wanted["often"] / 10

    outputs = [folded("-e page-faults")] + [
        parse_folded(sh(f"perf script --no-inline {fields} | '{COMMAND}' fold -e page-faults"))
        for fields in ("", "-F +misc", "-F -tid", "-F +insn", "-F -time,+pid", "-F +dsoff,-symoff")]
    for stacks in outputs:
        assert {name: sum(weight for stack, weight in stacks.items()
                          if stack.endswith((f";{name}", f";{name};touch")))
                for name in wanted} == wanted
    assert all(stacks == outputs[1] for stacks in outputs[2:])
    expect("2 events", report())


def test_three_formats_agree():
    record()
    expect(r"samples of cpu-clock.* 0 lost\n.*\n  program +[\d,]+ +0.0%\n",
           report("-o 'a b.svg' -o out.folded -o out.pb.gz"))
    stacks = parse_folded(Path("out.folded").read_text())
    assert share(stacks, f"^program;.*{BUSY}") > 0.5
    busy = sum(weight for stack, weight in stacks.items() if ";compute" in stack)
    expect(rf" {busy}ns +\S+ +compute\n", pprof("-top -unit=ns out.pb.gz"))
    expect(rf" {2 * busy}ns +\S+ +compute\n", pprof("-top -unit=ns out.pb.gz out.pb.gz"))
    build_id = re.search(r"Build ID: (\w+)", sh("readelf -n program"))[1]
    raw = pprof("-raw out.pb.gz")
    expect(r"comm:\[program\]", raw)
    # An address and its mapping give the place in the file, so others can symbolize it.
    start = int(re.search(rf"(\w+)/\w+/0x0 \S+/program {build_id} ", raw)[1], 16)
    address = int(re.search(r"(0x\w+) M=\d+ mix ", raw)[1], 16)
    expect("^mix\n", sh(f"addr2line -f -e program {address - start:#x}"))


@pytest.mark.parametrize("linking", ("-pie", "-no-pie", "-static"))
def test_stripped_functions_stay_apart(linking):
    record(flags=f"{FRAME_POINTERS} {linking}", prepare="cp program whole; strip program")
    offsets = file_offsets("whole")
    chain = ";".join(rf"program\+{offsets[name]}" for name in BUSY.split(";"))
    assert share(folded(), f"{chain}$") > 0.5


def test_a_deleted_file_comes_from_perfs_cache():
    record(prepare="cp program whole; strip program")
    sh("rm program; cp /bin/true program")
    assert share(folded(), rf";program\+{file_offsets('whole')['mix']}$") > 0.5


def test_code_without_a_table_is_named_by_its_address():
    record(flags=f"{FRAME_POINTERS} -g0 -fno-asynchronous-unwind-tables -s")
    assert share(folded(), r"(;program@0x\w+){4}$") > 0.5


def test_debuginfod():
    record(prepare="cp program whole; strip program")
    build_id = re.search(r"Build ID: (\w+)", sh("readelf -n program"))[1]
    sh(f"install -D whole server/buildid/{build_id}/debuginfo")
    server = "DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=file://$PWD/server"
    assert share(folded(environment=server), BUSY) > 0.5


def test_wrong_input_leaves_the_output_alone():
    Path("cpu.svg").write_text("old")
    expect("perf.data: No such file", report(status=1))
    sh("perf record -q --no-bpf-event -e cpu-clock true")
    expect("no call chains.*perf record -g", report(status=1))
    record()
    expect("--switch-events", report("--off-cpu", 1))
    expect("cannot write absent/cpu.svg: No such", report("-o absent/cpu.svg", 1))
    expect("truncated or damaged", sh(f"head -c 200 perf.data >cut; '{COMMAND}' report cut", 1))
    assert Path("cpu.svg").read_text() == "old"
