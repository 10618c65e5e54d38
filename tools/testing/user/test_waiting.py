# SPDX-License-Identifier: GPL-2.0
"""In a guest: 'stack' and 'record' see the threads that already wait."""

import re
import time
from pathlib import Path

from common import SWITCH, compile_program, expect, parse_folded, provide_commands, running, sh


def server(modes):
    provide_commands()
    return running(f"{compile_program('server')} {modes}")


def switches(pid):
    """Of the threads that do not run. Any wake-up would add to them."""
    return [re.findall(r"ctxt_switches:.*", text)
            for path in sorted(Path(f"/proc/{pid}/task").glob("*/status"))
            if "State:\tR" not in (text := path.read_text())]


def test_stack():
    SWITCH.write_text("0")
    with server("await_child spin lock_twice idle idle idle") as pid:
        before = []
        while len(before) != 6 or before != switches(pid):
            before = switches(pid)
            time.sleep(0.5)
        text = sh(f"lbr-callstack stack --enable {pid}")
        assert switches(pid) == before and SWITCH.read_text() == "0\n"
    groups = text.split("\n\n")
    wanted = (r"1 thread in uninterruptible sleep.* kernel_clone .* await_child .*server\.c:\d+\n",
              r"1 thread running.* spin ",
              rf"1 thread sleeping: {pid} \(server\).*nanosleep.* main .* _start ",
              r"1 thread sleeping.* futex_wait.*mutex_lock.* lock_twice ",
              r"3 threads sleeping.*pause.* idle ")
    assert len(groups) == len(wanted) and "[cut]" not in text, text
    for pattern, group in zip(wanted, groups):
        expect(f"(?s)^{pattern}", group)


def test_off_cpu_shows_a_deadlock():
    SWITCH.write_text("1")
    with server("lock_twice tick") as pid:
        text = sh(f"lbr-callstack record --off-cpu -o out.folded -p {pid} -d 2s")
    stacks = parse_folded(Path("out.folded").read_text())
    seconds = float(re.search(r"in ([\d.]+) s", text)[1])
    for pattern in (";lock_twice;.*futex_wait", ";_start;.*;main;sleep;", ";tick;usleep;"):
        waited = sum(weight for stack, weight in stacks.items() if re.search(pattern, stack)) / 1e9
        assert 0.7 * seconds < waited < seconds + 0.1, f"{pattern}\n{text}\n{stacks}"
