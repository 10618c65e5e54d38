# SPDX-License-Identifier: GPL-2.0
"""'lbr-callstack label' and 'fold' on the formats that profilers print."""

from pathlib import Path

from common import COMMAND, expect, sh

# Each MARKER is the marker as that tool prints it.
MARKERS = (
    ("\t             fff MARKER ([unknown])", "[unknown]"),
    ("\t             fff MARKER", "[unknown]"),
    ("    MARKER", "0xfff"),
    ("            |--12.50%--MARKER", "0xfff"),
    ("             --3.00%--MARKER", "0xfff"),
    ("            ---MARKER", "0xfff"),
    ("            |          MARKER", "0xfff"),
    ("12.50% MARKER;serve;mix", "0xfff"),
    ("program;MARKER;serve 12", "0xfff"),
    ("mix;serve;MARKER 12", "0x0000000000000fff"),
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
Web Content 2  4242/4243 [001]  12.500000:     250000 cycles:P:\x20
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

FOLDED = """Web Content 2;[cut];[libc.so.6];f(int (*)(char), long);do_syscall_64 1
java;[unknown];Lorg/A:::run 2
"""


def test_label_finds_the_marker():
    text = "".join(line.replace("MARKER", marker) + "\n" for line, marker in MARKERS)
    wanted = "".join(line.replace("MARKER", "[cut]") + "\n" for line, _ in MARKERS)
    found = sh(f"'{COMMAND}' label", stdin=text)
    assert found == wanted, found


def test_label_changes_nothing_else():
    Path("a file").write_text(LOOK_ALIKES, errors="surrogateescape")
    sh(f"'{COMMAND}' label 'a file' | cmp - 'a file'")


def test_fold():
    found = sh(f"'{COMMAND}' fold", stdin=SCRIPT)
    assert found == FOLDED, found
    assert sh(f"'{COMMAND}' label | '{COMMAND}' fold", stdin=SCRIPT) == FOLDED


def test_fold_without_chains():
    flat = "  program 7 13.000000: 1 cpu-clock:  1234 mix+0x4 (/tmp/program)\n"
    expect("no call chains.*perf record -g", sh(f"'{COMMAND}' fold", status=1, stdin=flat))


def test_missing_file():
    expect("absent.*No such file", sh(f"'{COMMAND}' label absent", status=2))


def test_closed_pipe_is_quiet():
    assert sh(f"yes | '{COMMAND}' label | head -n 1 || true") == "y\n"
