# SPDX-License-Identifier: GPL-2.0
"""'lbr-callstack label' and 'fold' on the formats that profilers print."""

import bz2
import gzip
import io
import lzma
import re
import resource
import textwrap
from pathlib import Path

import pytest

from common import COMMAND, expect, sh
from lbr_callstack import frames, text_profile

# Each MARKER is the marker as that tool prints it.
MARKERS = (
    ("\t             fff MARKER ([unknown])", "[unknown]"),
    ("\t             fff MARKER", "[unknown]"),
    ("    MARKER", "0xfff"),
    ("\tfff MARKER ([unknown])", "0xfff"),
    ("            |--12.50%--MARKER", "0xfff"),
    ("             --3.00%--MARKER", "0xfff"),
    ("            ---MARKER", "0xfff"),
    ("            |          MARKER", "0xfff"),
    ("12.50% MARKER;serve;mix", "0xfff"),
    ("program;MARKER;serve 12", "0xfff"),
    ("mix;serve;MARKER 12", "0x0000000000000fff"),
    ("program;MARKER;main;MARKER;serve 12", "0xfff"),
    ("MARKER;main;MARKER 12", "0xfff"),
)

LOOK_ALIKES = """\t             fff [unknown] (/usr/bin/program)
\t            1fff [unknown] ([unknown])
\t             fff main+0x1f (/usr/bin/program)
    main+0xfff
    0xffffffff81000fff
    0xfff0
program 12 1.0: syscalls:sys_enter_read: count: 0xfff
not UTF-8: \udcff fff\r
no newline"""

SCRIPT = """# a header
Web Content 2  4242/4243 [001]  12.500000:     250000 cpu-clock:\x20
\tffffffff81000010 do_syscall_64+0x10 ([kernel.kallsyms])
\t            1234 f(int (*)(char), long)+0x4 (/opt/my app (2)/lib.so (deleted))
\t            2000 [unknown] (/usr/lib/libc.so.6)
\t             fff [unknown] ([unknown])

java 7 13.000000: 1 cpu-clock:\x20
\t    7f0000001000 Lorg/A;::run+0x8 (/tmp/perf-7.map)
  A.java:3
\t    7f0000002000 [unknown] ([unknown])

java 7 14.000000: 1 cpu-clock:\x20
\t    7f0000001004 Lorg/A;::run+0xc (/tmp/perf-7.map)
\t    7f0000002000 [unknown] ([unknown])
"""

FOLDED = """Web Content 2;[cut];[libc.so.6];f(int (*)(char), long);do_syscall_64 250000
java;[unknown];Lorg/A:::run 2
"""


CHAIN = "\t            1239 mix+0x19 (/p)\n\t             fff [unknown] ([unknown])\n"

# As perf 6.1 and 6.12 print one sample with various fields.
HEADERS = {
    "default": "Worker 2   27252   692.302107:    3333333 cycles:P: ",
    "+pid,+cpu": "Worker 2 26930/26930 [001]   687.253855:    3333333 cycles:P: ",
    "short_tid": "Worker 2     7   687.253855:    3333333 cycles:P: ",
    "+misc": "Worker 2   27252 [001] U       692.302107:    3333333 cycles:P: ",
    "+tod": "Worker 2   27252 2026-01-02 03:04:05.678901   692.302107:    3333333 cycles:P: ",
    "+addr,+cgroup": "Worker 2   27252   692.302107:    3333333 cycles:P:      7f0012345678 /a 1",
    "-tid": "Worker 2   692.302107:    3333333 cycles:P: ",
    "-tid,long_uptime": "Worker 2 [001] 1234692.302107:    3333333 cycles:P: ",
    "-tid,+misc": "Worker 2 U       692.302107:    3333333 cycles:P: ",
    "-time": "Worker 2   27252    3333333 cycles:P: ",
    "-time,-tid": "Worker 2    3333333 cycles:P: ",
    "-event": "Worker 2   27252   692.302107:    3333333 ",
    "-time,-event": "Worker 2   27252    3333333 ",
    "--ns": "Worker 2   27252   692.302107624:    3333333 cycles:P: ",
}
WITHOUT_PERIOD = {
    "-period": "Worker 2   27252   692.302107: cycles:P: ",
    "tracepoint": "Worker 2   27252 [000]   692.302107: sched:sched_switch: at 1.000000: 5",
    "comm,tid": "Worker 2   27252 ",
    "comm,tid,event": "Worker 2   27252 cycles:P: ",
    "comm": "Worker 2 ",
    "time,addr": "Worker 2   27252   692.302107:      140012345678",
}

BPFTRACE = """Attaching 2 probes...

@calls[program]: 7
@us[]: 3
@us[
    schedule+39
    entry_SYSCALL_64_after_hwframe+118
,\x20
    read+13
    f(int, long)+4
    0xfff
, Web Content]: 40
@us[Web Content,\x20
\t7f0000001000 read+17 (/usr/lib/libc.so.6)
\t550000001000 f(int, long)+9 (/opt/a)
\tfff 0xfff ([unknown])
,\x20
        schedule+39
        entry_SYSCALL_64_after_hwframe+118
]: 2
"""

# With kernel frames, and with the delimiter of -d.
OFFCPUTIME = """Tracing off-CPU time (us) of PID 7 by user + kernel stack for 3 secs.

    schedule
    entry_SYSCALL_64_after_hwframe
    --
    read
    add
    -                Web Content (7)
        1234567890

    f(int, long)
    -                dd (8)
        5

"""
STACKCOUNT = """Tracing 1 functions for "c:malloc"... Hit Ctrl-C to end.

  malloc+0x0
  main+0x1f
    b'p' [7]
    12

Detaching...
"""
MEMLEAK = """Attaching to pid 7, Ctrl+C to quit.
[10:00:01] Top 10 stacks with outstanding allocations:
\t100 bytes in 1 allocations from stack
\t\t0x0000550000001000\tleak+0x12 [p]
[10:00:02] Top 10 stacks with outstanding allocations:
\t4000 bytes in 4 allocations from stack
\t\t0x0000550000001000\tleak+0x12 [p]
\t\t0x0000550000002000\tmain+0x8 [p]
\t\t0x0000000000000fff\t[unknown]
"""
CONTINUED = """dd     7     1.000000:          5 cycles:\x20
\t            1000 leaf (/p)
\t             fff [unknown] ([unknown])
\t            2000 main (/p)
\t             fff [unknown] ([unknown])
"""
# Each kind of input, with its stacks.
TEXTS = {
    "perf": (SCRIPT, FOLDED),
    "perf_continued": (CONTINUED, "dd;[cut];main;[cut];leaf 5\n"),
    "bpftrace": (BPFTRACE, "Web Content;[cut];f(int, long);read;entry_SYSCALL_64_after_hwframe;"
                 "schedule 42\n[unknown] 3\n"),
    "bpftrace_continued": ("@[\n    leaf+1\n    0xfff\n    main+2\n    0xfff\n]: 5\n",
                           "[cut];main;[cut];leaf 5\n"),
    "offcputime": (OFFCPUTIME, "Web Content;add;read;entry_SYSCALL_64_after_hwframe;schedule "
                   "1234567890\ndd;f(int, long) 5\n"),
    "offcputime_excerpt": (OFFCPUTIME.split("\n\n")[2], "dd;f(int, long) 5\n"),
    "stackcount": (STACKCOUNT, "p;main;malloc 12\n"),
    "memleak": (MEMLEAK, "[cut];main;leak 4000\n"),
    "folded": ("# a remark 1\nidle 2\np;0xfff;step 2;read_[k]\t3\n\np;0xfff;step 2;read 4\n",
               "idle 2\np;[cut];step 2;read 7\n"),
    "folded_flat": ("f 1\ng 2\n", "f 1\ng 2\n"),
}


def fold(text, options="", status=0):
    return sh(f"'{COMMAND}' fold {options}", status, text)


def sample(period, event, function="f"):
    return f"p     7     1.000000: {period:10} {event}: \n\t            1000 {function} (/p)\n\n"


@pytest.mark.parametrize("end", ("\n", "\r\n"), ids=("LF", "CRLF"))
def test_label_finds_the_marker(end):
    text = "".join(line.replace("MARKER", marker) + end for line, marker in MARKERS)
    wanted = "".join(line.replace("MARKER", "[cut]") + end for line, _ in MARKERS)
    found = sh(f"'{COMMAND}' label", stdin=text)
    assert found == wanted, found


def test_label_changes_nothing_else():
    Path("a file").write_text(LOOK_ALIKES, errors="surrogateescape")
    sh(f"'{COMMAND}' label 'a file' | cmp - 'a file'")


def test_fold():
    found = sh(f"'{COMMAND}' fold", stdin=SCRIPT)
    assert found == FOLDED, found
    assert sh(f"'{COMMAND}' label | '{COMMAND}' fold", stdin=SCRIPT) == FOLDED


@pytest.mark.parametrize("kind", TEXTS)
def test_pasted_text_gives_the_same_stacks(kind):
    text, wanted = TEXTS[kind]
    for pasted in (text, text.expandtabs(8), text.replace("\t", " "),
                   text.expandtabs(4).replace("  ", "\xa0 "), text.replace("\n", "\r\n"),
                   text.rstrip(), textwrap.indent(text.expandtabs(4), "    "),
                   re.sub(r"\t[ \t]*", " ", text)):
        found = frames.render_folded(text_profile.read(io.BytesIO(pasted.encode())))
        assert found.decode() == wanted, pasted


@pytest.mark.parametrize("kind", TEXTS)
def test_report_draws_text(kind):
    text, wanted = TEXTS[kind]
    sh(f"'{COMMAND}' report -i - -o a.svg -o a.folded", stdin=text)
    assert Path("a.folded").read_text() == wanted
    leaf = wanted.partition("\n")[0].rpartition(" ")[0].rpartition(";")[2]
    assert f"<title>{leaf} (" in Path("a.svg").read_text()


@pytest.mark.parametrize("encode, cause", (
    (lambda text: gzip.compress(text.encode()), "compressed with gzip"),
    (lambda text: lzma.compress(text.encode()), "compressed with xz"),
    (lambda text: bz2.compress(text.encode()), "compressed with bzip2"),
    (lambda text: text.encode("utf-16"), "UTF-16 text"),
    (lambda text: text.encode("utf-16-le"), "UTF-16LE text"),
    (lambda text: text.encode("utf-16-be"), "UTF-16BE text")),
    ids=("gzip", "xz", "bzip2", "UTF-16", "UTF-16LE", "UTF-16BE"))
def test_other_encodings_are_named_with_a_remedy_that_works(encode, cause):
    Path("input").write_bytes(encode(SCRIPT))
    for job in ("label", "report", "fold"):
        expect(cause, message := sh(f"'{COMMAND}' {job} -i input", 1))
    assert sh(f"""{message.split("'")[1]} <input | '{COMMAND}' fold -i -""") == FOLDED


def test_damaged_text_is_refused():
    expect("line 3 .*whole number.*1.5", fold("a;b 1\na;c 2\na;d 1.5\n", status=1))
    expect("ends inside a stack", fold(OFFCPUTIME.partition("    -   ")[0], status=1))


def test_they_need_nothing_but_python():
    """Python's -S hides the installed libraries."""
    for job in ("fold", "label", "report -o a.svg"):
        sh(f"PATH=/absent /usr/bin/python3 -S '{COMMAND}' {job}", stdin=SCRIPT)


def test_fold_from_windows():
    assert fold("\ufeff" + SCRIPT.partition("\n")[2].replace("\n", "\r\n")) == FOLDED


@pytest.mark.parametrize("fields", HEADERS | WITHOUT_PERIOD)
def test_fields_of_the_header(fields):
    weight = 3333333 if fields in HEADERS else 1
    text = f"{(HEADERS | WITHOUT_PERIOD)[fields]}\n{CHAIN}\n"
    assert fold(2 * text) == f"Worker 2;[cut];mix {2 * weight}\n"


def test_fields_that_take_the_place_of_the_empty_line():
    for end in (" insn: 48 89 c8", " ABI:2    AX:0x1 ", "       1a2b3c000", "  a.c:1\n insn: c3"):
        text = f"{HEADERS['default']}\n{CHAIN}{end}\n"
        assert fold(2 * text) == "Worker 2;[cut];mix 6666666\n"


def test_no_command():
    for header in ("", "  27252   692.302107: cycles: "):
        assert fold(2 * f"{header}\n{CHAIN}\n") == "[unknown];[cut];mix 2\n"


def test_widths_are_periods():
    text = 9 * sample(2, "page-faults", "few") + sample(982, "page-faults", "many")
    assert fold(text) == "p;few 18\np;many 982\n"


def test_events_are_not_added_up():
    text = 2 * sample(5, "cycles:u") + sample(1000, "page-faults:u")
    expect("^lbr-callstack: .*2 events.*This is cycles:u; --event .*page-faults:u\np;f 10\n$",
           fold(text))
    assert fold(text, "--event page-faults") == "p;f 1000\n"
    expect("one of .*cycles:u, page-faults:u", fold(text, "--event faults", 1))
    expect("2 events", fold(sample(1, "cycles:u") + sample(1, "cycles:k")))


def test_a_hybrid_cpu_has_one_event():
    for form in ("{}/cycles/", "{}/cycles/P", "{}/cycles:Pu/", "{}/event=0x3c/u"):
        text = sample(5, form.format("cpu_core")) + sample(2, form.format("cpu_atom"))
        assert fold(text) == "p;f 7\n"
    expect("2 events", fold(sample(5, "cpu_core/cycles/") + sample(2, "cpu_atom/instructions/")))


def test_bpftrace():
    two = BPFTRACE + "@bytes[\n    main+1\n]: 9\n"
    expect("2 events", fold(two))
    assert fold(two, "-e bytes") == "main 9\n"
    expect("@h .*histogram", fold("@h[\n    main+1\n]: \n[1]  2 |@@|\n", status=1))
    expect("ends inside", fold("@[\n    main+1\n", status=1))


def test_what_is_missing_is_named():
    for frame in ("\t            1239", "\t            1239 (/p)"):
        expect("Add 'sym'", fold(f"{HEADERS['default']}\n{frame}\n", status=1))
    expect("Add 'event'", fold(f"{HEADERS['-event']}\n{CHAIN}", "-e cycles", 1))
    expect("perf.data file.*report", fold("PERFILE2h\0\0", status=1))


@pytest.mark.parametrize("job", ("fold", "label"))
def test_full_disk(job):
    assert sh(f"'{COMMAND}' {job} >/dev/full", 1, SCRIPT) == (
        "lbr-callstack: No space left on device\n")


def test_long_lines_take_linear_time():
    fills = [unit * 200_000 for unit in (" ", "1", "-", "|", " (", "+0x1", "1 ", ";0x0", " (/")]
    Path("perf").write_text("".join(f"a{fill}b 0xfff\n{fill} fff x\n\t1 f{fill}x)\n\n"
                                    f"a 1 1.0:{fill}x\n\t1 f\n" for fill in fills))
    Path("bpf").write_text("".join(f"@[{fill}\n\t{fill}x\n]: 1\n" for fill in fills))
    Path("bcc").write_text(STACKCOUNT + "".join(f"  {fill}x\n  -{fill}x\n  1\n" for fill in fills))
    Path("folded").write_text("".join(f"a;{fill}x 1\n" for fill in fills))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    sh(f"for job in fold label; do for file in *; do timeout 60 '{COMMAND}' $job $file; "
       "done; done >/dev/null")
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 10


def test_fold_without_chains():
    flat = "  program 7 13.000000: 1 cpu-clock:  1234 mix+0x4 (/tmp/program)\n"
    for line in (flat, flat.replace("  program", "dd".rjust(16)), "     550000001234 mix\n",
                 "              dd      550000001234 mix (/p)\n"):
        expect("no call chains.*perf record -g", fold(3 * line, status=1))
    assert fold(2 * "     550000001234 mix\n\n") == "[unknown];mix 2\n"


def test_missing_file():
    expect("absent.*No such file", sh(f"'{COMMAND}' label absent", status=2))


def test_closed_pipe_is_quiet():
    assert sh(f"yes | '{COMMAND}' label | head -n 1 || true") == "y\n"
