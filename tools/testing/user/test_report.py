# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'report' and 'fold' on what perf records from software events.

No module is loaded, so the programs have frame pointers.
"""

import random
import re
from pathlib import Path

import pytest

from common import (BUSY, COMMAND, FRAME_POINTERS, compile_program, expect, mount_sysfs,
                    parse_folded, pprof, sh, share)
from lbr_callstack import Error, reader
from lbr_callstack import pprof as pprof_format
from lbr_callstack.profile import OFF_CPU, WALL, Kind
from naming import BASE, QUIET, build_id, file_offsets, read, release
from naming import folded as folded_stacks
from recordings import CONTEXT_SWITCHES, CONTEXT_USER, CPU_CLOCK, MARKER, SECOND, Recording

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
    raw = pprof("-raw out.pb.gz")
    expect(r"comm:\[program\] pid:\[\d+\] process:\[program\] thread:\[program\] tid:", raw)
    # An address and its mapping give the place in the file, so others can symbolize it.
    mapping = re.search(rf"(\w+)/\w+/(\w+) \S+/program {build_id('program')} ", raw)
    start = int(mapping[1], 16) - int(mapping[2], 16)
    address = int(re.search(r"(0x\w+) M=\d+ mix ", raw)[1], 16)
    expect("^mix\n", sh(f"addr2line -f -e program {address - start:#x}"))


@pytest.mark.parametrize("linking", ("-pie", "-no-pie", "-static"))
def test_stripped_functions_stay_apart(linking):
    record(flags=f"{FRAME_POINTERS} {linking}", prepare="cp program whole; strip program")
    offsets = file_offsets("whole")
    chain = ";".join(rf"program\+{offsets[name]:#x}" for name in BUSY.split(";"))
    assert share(folded(), f"{chain}$") > 0.5


def test_a_deleted_file_comes_from_perfs_cache():
    record(prepare="cp program whole; strip program")
    sh("rm program; cp /bin/true program")
    assert share(folded(), rf";program\+{file_offsets('whole')['mix']:#x}$") > 0.5


def test_code_without_a_table_is_named_by_its_address():
    record(flags=f"{FRAME_POINTERS} -g0 -fno-asynchronous-unwind-tables -s")
    assert share(folded(), r"(;program@0x\w+){4}$") > 0.5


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


@pytest.mark.parametrize("options", (
    "-z", "--threads", "--threads -z", "-o - >perf.data", "-z -o - >perf.data", "--buildid-mmap",
    "-d -W -R -I --user-regs=bp --sample-cpu --all-cgroups --phys-data", "--call-graph dwarf,2048",
    "-e '{task-clock,page-faults}:S'"))
def test_each_kind_of_recording_agrees_with_perf(options):
    clock = "-c 500000" if options.startswith("-e") else "-e cpu-clock -c 500000"
    sh(f"""cp {compile_program('program', FRAME_POINTERS)} .
           {RECORD} {clock} {options} ./program 10""")
    event = "task-clock" if options.startswith("-e") else "cpu-clock"
    profile = reader.read(Path("perf.data"), QUIET, event=event)
    ours = folded_stacks(profile)
    its = parse_folded(sh("perf script --no-inline -F comm,tid,time,period,event,ip,sym,dso "
                          f"| '{COMMAND}' fold -e {event}"))
    assert sum(ours.values()) == sum(its.values()) and not profile.truncated
    assert share(ours, f";{BUSY}$") == share(its, f";{BUSY}$") > 0.3
    for name in ("do_syscall_64", "asm_exc_page_fault"):
        assert share(ours, f";{name}(;|$)") == share(its, f";{name}(;|$)")


@pytest.mark.parametrize("options", ("", "-o - >perf.data"), ids=("file", "pipe"))
def test_a_truncated_recording_gives_what_it_has(options):
    record(f"{CLOCK} --buildid-mmap {options}")
    data, whole = Path("perf.data").read_bytes(), reader.read(Path("perf.data"), QUIET)
    first, last = data.index(b"/program\0"), data.rindex(CONTEXT_USER.to_bytes(8, "little"))
    for end in range((first + last) // 16 * 8, last, 8)[:3]:
        Path("cut.data").write_bytes(data[:end])
        part = reader.read(Path("cut.data"), QUIET)
        assert part.truncated and 0 < sum(part.samples.values()) < sum(whole.samples.values())
    expect("truncated", report("cut.data"))


def test_a_damaged_recording_gives_a_profile_or_an_error():
    record(f"{CLOCK} -e context-switches --switch-events", prepare="strip program")
    whole, draw = Path("perf.data").read_bytes(), random.Random(1)
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(draw.choice((1, 10, 100))):
            position = draw.randrange(8, draw.choice((500, len(data))))
            data[position] = draw.choice((0, 0xff, draw.randrange(256)))
        Path("damaged.data").write_bytes(data)
        try:
            reader.read(Path("damaged.data"), QUIET, view=draw.choice(("", WALL)), timeline=True)
        except Error as error:
            assert str(error).startswith("damaged.data")


class Program:
    """A made recording, in which these processes have one program mapped."""

    def __init__(self, *pids, events=(), lbr=False):
        self.made, self.path = Recording(*events, lbr=lbr), release("work")
        offsets = file_offsets(self.path)
        self.work, self.main = (BASE + offsets[name] + 8 for name in ("work", "main"))
        self.after_work = BASE + offsets["main"]
        for pid in pids:
            self.made.command(0, pid, "p")
            self.made.mapping(0, pid, BASE, BASE, self.path, build_id(self.path))


# No process has such a number.
ONE, TWO, THREE, FOUR, FIVE = range(1 << 23, (1 << 23) + 5)


def test_a_pipe_that_ends_between_two_records_is_truncated():
    it = Program(ONE)
    it.made.end_round()
    it.made.sample(1, ONE, [it.work])
    Path("cut.data").write_bytes(it.made.data)
    assert reader.read(Path("cut.data"), QUIET).truncated and not read(it.made).truncated


def test_markers_and_return_addresses():
    """The byte after the last of work() is the first of main()."""
    it = Program(ONE)
    it.made.sample(1, ONE, [it.after_work, it.after_work, MARKER, it.main, 0x5000, MARKER])
    [stack] = read(it.made).samples
    assert [frame.function for frame in stack.locations] == [
        "main", "work", "[cut]", "main", "[unknown]", "[cut]"]
    assert stack.cut_at == 2 and stack.locations[2].kind is Kind.CUT


def test_branch_records():
    it = Program(ONE, lbr=True)
    it.made.sample(1, ONE, [it.work], branches=[(it.after_work, it.work), (MARKER, it.main)])
    it.made.sample(2, ONE, [it.work], branches=[(CONTEXT_USER, it.work)])
    assert folded_stacks(read(it.made)) == {"p;[cut];main;work": 1, "p;work": 1}


def test_records_count_in_order_of_time():
    """Each round holds one CPU's records after another's."""
    it = Program(ONE)
    it.made.sample(3, TWO, [it.work])
    it.made.sample(5, TWO, [it.work])
    it.made.end_round()
    it.made.command(4, TWO, "q", by_exec=True)
    it.made.fork(2, TWO, ONE)
    it.made.mapping(6, ONE, it.work & -8, 8, "//anon")
    it.made.sample(7, ONE, [it.work, it.main])
    profile = read(it.made, timeline=True)
    assert folded_stacks(profile) == {"p;work": 1, "q;[unknown]": 1, "p;main;[JIT]": 1}
    assert [(sample.time, sample.stack.pid) for sample in profile.timeline] == [
        (1 * SECOND, TWO), (3 * SECOND, TWO), (5 * SECOND, ONE)]


def test_processes_outside_our_namespace_get_no_names():
    it = Program(0)
    it.made.sample(1, 0, [it.work])
    assert folded_stacks(read(it.made)) == {"swapper;[unknown]": 1}


def test_waits():
    it = Program(ONE, TWO, FOUR, FIVE, events=(CPU_CLOCK, CONTEXT_SWITCHES))
    made = it.made
    made.sample(1, ONE, [it.work], event=1)
    made.sample(2, TWO, [it.main], event=1)
    made.sample(2, THREE, kernel=[1 << 63], event=1)
    made.exit(2, FOUR)
    made.sample(2, FOUR, [it.work, it.work], event=1)
    made.switch(3, FIVE, is_in=True)
    made.switch(4, ONE, is_in=True)
    made.sample(5, ONE, [it.work], period=SECOND // 2)
    made.end_round()
    made.lost(9, 17)
    made.end_round()
    # A thread that slept at the start, whose chain comes after it woke.
    made.sample(1, FIVE, [it.work, it.main], event=1)

    def seconds(profile):
        return {(stack.pid, stack.waiting): weight / SECOND
                for stack, weight in profile.weights.items()}

    waits = {(ONE, True): 3, (TWO, True): 7, (FIVE, True): 2}
    profile = read(made, view=OFF_CPU)
    assert seconds(profile) == waits and profile.lost == 17
    assert seconds(read(made, view=WALL)) == {**waits, (ONE, False): 0.5}


def test_another_kernel_is_named_from_perfs_cache():
    """That list is from another boot, in which the kernel and its module lay elsewhere."""
    cached = Path(f".debug/.build-id/5a/{'5a' * 19}/kallsyms")
    text, module, made = 0xffffffff90000000, 0xffffffffc0500000, Recording()
    made.kernel_mapping(text, "[kernel.kallsyms]_text", "5a" * 20)
    made.kernel_mapping(module, "/lib/modules/6.1/kernel/dm-crypt.ko.xz")
    made.sample(1, ONE, kernel=[module + 0x20, module + 0x9000, text + 0x200, text + 0x201])
    assert folded_stacks(read(made)) == {"[unknown]" + ";[kernel]" * 4: 1}

    cached.parent.mkdir(parents=True)
    cached.write_text("ffffffff81000000 T _text\nffffffff81000100 t __first\n"
                      "ffffffff81000100 T first\nffffffff81000200 T second\n"
                      "ffffffffc0100010 t crypt_map\t[dm_crypt]\n"
                      "ffffffffcf509000 t unrelated\t[other]\n")
    assert folded_stacks(read(made)) == {"[unknown];second;first;[kernel];crypt_map": 1}


def test_a_file_without_a_table_is_known_at_a_cut():
    made, paths = Recording(), [release("work"), release("work", "-fno-asynchronous-unwind-tables")]
    for pid, path in zip((ONE, TWO), paths):
        made.mapping(1, pid, BASE, BASE, path, build_id(path))
        made.sample(1, pid, [BASE + file_offsets(path)["work"], MARKER])
    assert read(made).without_tables == {paths[1]}


def test_any_name_stays_one_name():
    name, made = '/x\nsshd 1 [000] 1.0: 777 cpu-clock:\n\t1000 "\\\udcff', Recording()
    made.command(1, ONE, '"\n\udcfe')
    made.mapping(1, ONE, BASE, BASE, name)
    made.sample(1, ONE, [BASE + 1])
    [stack] = read(made).samples
    assert (stack.command, stack.locations[0].file) == ('"\n\udcfe', name)


def test_pprof_is_read_back():
    record()
    profile = reader.read(Path("perf.data"), QUIET)
    data = pprof_format.render(profile)
    again = pprof_format.read(data)
    assert (again.samples, again.weights) == (profile.samples, profile.weights)
    for damaged in (data[:-20], b"\x1f\x8b" + bytes(50), b"\x12\x02\x08\x01"):
        with pytest.raises(Error, match="pprof"):
            pprof_format.read(damaged)
