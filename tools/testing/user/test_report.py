# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'report' and 'fold' on what perf records from software events.

No module is loaded, so the programs have frame pointers.
"""

import re
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import pytest

from common import (BUSY, COMMAND, FRAME_POINTERS, compile_program, expect, mount_sysfs,
                    parse_folded, pprof, sh, share)
from lbr_callstack import elf, flame_graph, perf_data, perf_text, summary
from lbr_callstack.profile import Location, Profile, Stack, Style
from lbr_callstack.progress import Progress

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
        assert {name: sum(weight for stack, weight in stacks.items() if stack.endswith(f";{name}"))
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
    expect(rf"<title>compute \({busy:,} ns", Path("a b.svg").read_text())
    report("--min-width 600")
    assert Path("cpu.svg").stat().st_size < Path("a b.svg").stat().st_size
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


def test_damaged_files_have_no_functions_or_some():
    whole = Path(compile_program("program", f"{FRAME_POINTERS} -s")).read_bytes()
    results = Counter()
    for position in (*range(0, 800, 13), *range(0x2000, 0x2100, 5)):
        Path("file").write_bytes(whole[:position] + b"\xff" * 4 + whole[position + 4:])
        results[elf.load(Path("file"), "") is None] += 1
    sh("mkfifo fifo")
    assert results[True] and results[False] and not elf.load(Path("fifo"), "")


def test_wrong_input_leaves_the_output_alone():
    Path("cpu.svg").write_text("old")
    expect("perf.data: No such file", report(status=1))
    expect("not a perf.data file.*fold", report("cpu.svg", 1))
    sh("perf record -q --no-bpf-event -e cpu-clock true")
    expect("no call chains.*perf record -g", report(status=1))
    record()
    expect("--switch-events", report("--off-cpu", 1))
    expect("must end in .svg", report("-o cpu.png", 1))
    expect("cannot write absent/cpu.svg: No such", report("-o absent/cpu.svg", 1))
    expect("perf evlist failed", sh(f"head -c 200 perf.data >cut; '{COMMAND}' report cut", 1))
    assert Path("cpu.svg").read_text() == "old"

    text = sh(f"""mkdir disk; unshare -m sh -c 'mount -t tmpfs -o size=4k none disk; cd disk
                  echo old >cpu.svg; "{COMMAND}" report ../perf.data; ls -A; cat cpu.svg'""")
    assert text == "lbr-callstack: cannot write cpu.svg: No space left on device\ncpu.svg\nold\n"


def test_names_stay_text_in_a_flame_graph():
    names = ("vector<int>::at", "A\\');alert(1)//", 'a&b"</title><script>', "step 2", "é" * 300)
    profile = Profile("cycles")
    for name in (*names, "bad \udcff\x01"):
        profile.weights[Stack("p", "", (Location(name, "/p"),))] = 5
    picture = ElementTree.fromstring(flame_graph.render(profile, Style("sh -c 'a <b && c'")))
    titles = {element.text for element in picture.findall(".//{*}title")}
    assert titles >= {f"{name.replace(';', ':')} (5 cycles, 16.67%)" for name in names}
    assert "sh -c 'a <b && c'" in picture.itertext()
    for group in picture.findall(".//{*}g"):
        assert re.fullmatch(r"s\('([^'\\]|\\.)*'\)", group.get("onmouseover"))


def read_text(text, off_cpu=False):
    reader = perf_data.Reader(off_cpu, has_cgroups=True)
    for entry in perf_text.records(text.splitlines(keepends=True), perf_text.parse_frame):
        reader.take(*entry)
    reader.end_waits(reader.last_time)
    return perf_data.build_profile(reader, "off-cpu" if off_cpu else "cs", {}, False,
                                   Progress(quiet=True))


def switch_out(tid, second, *frames):
    return (f"p {tid}/{tid} {second}.000000000:          1 cs:  /group\n"
            + "".join(f"\t{frame}\n" for frame in frames) + "\n")


def test_off_cpu_weights():
    text = (switch_out(1, 1, "10 woken (/p)") + switch_out(2, 2, "20 still_asleep (/p)")
            + switch_out(3, 2, "ffffffff81000000 kthread ([kernel.kallsyms])")
            + "p 4/4 2.000000000: PERF_RECORD_EXIT(4:4):(1:1)\n" + switch_out(4, 2, "30 dead (/p)")
            + "p 1/1 4.000000000: PERF_RECORD_SWITCH_CPU_WIDE IN prev pid/tid: 2/2\n"
            + "p 1/1 9.000000000: PERF_RECORD_LOST lost 17\n")
    profile = read_text(text, off_cpu=True)
    assert profile.folded() == {"p;woken": 3e9, "p;still_asleep": 7e9} and profile.lost == 17


def test_files_of_one_name_in_two_containers():
    text = "".join(f"p {pid}/{pid} 1.000000000: PERF_RECORD_MMAP2 {pid}/{pid}: [0x1000(0x1000) @ 0 "
                   f"<{pid}{pid}>]: r-xp /lib/a b.so\n" for pid in (1, 2))
    text += "p 3/3 1.000000000: PERF_RECORD_FORK(3:3):(2:2)\n"
    text += "".join(switch_out(pid, 2, "10 f (/lib/a b.so)") for pid in (1, 2, 3))
    assert {(stack.cgroup, stack.locations[0].build_id): count
            for stack, count in read_text(text).samples.items()} == {("/group", "11"): 1,
                                                                     ("/group", "22"): 2}


@pytest.mark.parametrize("frames, wanted", (
    (["1 f (/p)"] * 126, "most in /p\nTo do: .*deeper than the limit"),
    (["1 f (/tmp/perf-1.map)"], "most in generated code\nTo do: .*frame pointers"),
    (["1 f (/p)", "2 g (/bin/sh+0x2)"], "most in /bin/sh\nTo do: .*without an unwind table"),
    (["1 f (/p)", "2 g (/absent)"], "most in /absent\nTo do: .*longer")),
    ids=("deep", "generated", "no_table", "other"))
def test_summary_of_cut_chains(frames, wanted):
    text = (switch_out(1, 1, *frames, "fff [unknown] ([unknown])")
            + 3 * switch_out(1, 1, *["1 f (/p)"] * 3))
    expect(f"^4 samples.*\n.*\n  p +4 +25.0%  {wanted}",
           "\n".join(summary.describe(read_text(text), 127)))


def test_one_message_names_all_missing_packages():
    """Python's -S hides the installed libraries."""
    text = sh(f"PATH=/absent /usr/bin/python3 -S '{COMMAND}' report -o a.pb.gz -o b.pb.gz", 1)
    expect("apt-get install linux-perf python3-pyelftools python3-protobuf\n", text)
