# SPDX-License-Identifier: GPL-2.0
"""Helpers for the tests of what users type and see."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

from lbr_callstack import programs

CHECKOUT = Path(__file__).resolve().parents[3]
COMMAND = CHECKOUT / "tools/lbr-callstack/lbr-callstack"
RUNTIME_PROGRAMS = Path(__file__).resolve().with_name("runtimes")
SWITCH = Path("/sys/kernel/lbr_callstack/enabled")
STAND_IN_SWITCH = Path("kernel/lbr_callstack/enabled")
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
# What sudo tells root of its caller.
AS_SUDO = "HOME=/root SUDO_UID=65534 SUDO_GID=65534 SUDO_USER=nobody"
FRAME_POINTERS = "-O0 -g -fno-omit-frame-pointer"

# The calls of program.c, outermost first.
BUSY = "main;serve;compute;mix"
ASLEEP = "main;serve;wait_for_work;usleep"
ALLOCATING = "main;serve;allocate;malloc"

TOO_OLD = ("5.10.0-35-amd64", "5.15.0-130-generic", "4.18.0-553.el8_10.x86_64", "6.0.12",
           "5.14.0-70.13.1.el9_0.x86_64", "5.14.0-284.30.1.el9_2.x86_64", "5.14.0-361.el9.x86_64",
           "5.14.0-1059-oem")
NEW_ENOUGH = ("5.14.0-362.8.1.el9_3.x86_64", "5.14.0-570.12.1.el9_6.x86_64", "6.1.0-40-amd64",
              "5.14.0-1010.el9.x86_64", "6.12.0-55.el10.x86_64", "7.0.0", "10.0.1")


def sh(script, status=0, stdin=""):
    """Run @script, check its exit status, and return all that it printed."""
    # Files, since perf takes a pipe to be its data file.
    with tempfile.TemporaryFile("w+") as source, tempfile.TemporaryFile() as output:
        source.write(stdin)
        source.seek(0)
        found = subprocess.call(["bash", "-eo", "pipefail", "-c", script], stdin=source,
                                stdout=output, stderr=output)
        output.seek(0)
        text = output.read().decode(errors="replace")
    assert found == status, f"{text}\n{script}\nexited with {found}"
    return text


def expect(pattern, text):
    assert re.search(pattern, text), f"{text}\nlacks {pattern}"


def unwrapped(text):
    """The summary breaks its sentences into lines."""
    return " ".join(text.split())


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)


@contextlib.contextmanager
def background(command):
    with subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL,
                          start_new_session=True) as job:
        try:
            yield
        finally:
            os.killpg(job.pid, signal.SIGKILL)


@contextlib.contextmanager
def running(command, newest=False):
    """Once @command has created ./ready, give its ID, or with @newest that of its last child.

    Its output goes to ./output.
    """
    Path("ready").unlink(missing_ok=True)
    with background(f"echo $$ >pid; exec {command} >output 2>&1"):
        wait_until(Path("ready").exists)
        yield int(sh("pgrep -n -g $(cat pid)") if newest else Path("pid").read_text())


@functools.cache
def compile_program(name="program", flags="-O2 -g -fomit-frame-pointer"):
    directory = tempfile.mkdtemp()
    os.chmod(directory, 0o755)
    sh(f"gcc {flags} -o {directory}/{name} '{Path(__file__).parent}/{name}.c'")
    return f"{directory}/{name}"


@functools.cache
def compile_for_runtime(compiler, source):
    directory = tempfile.mkdtemp()
    os.chmod(directory, 0o755)
    sh(f"cd {directory}; cp '{RUNTIME_PROGRAMS / source}' .; {compiler} {source}")
    return directory


def runtime_command(runtime, seconds, flags=""):
    """A program that creates ./ready, and then spends most of @seconds in heavy()."""
    seconds = float(seconds)
    if runtime == "java":
        return f"java {flags} -cp {compile_for_runtime('javac', 'Work.java')} Work {seconds}"
    if runtime == "erlang":
        return (f"erl {flags} -noinput -pa {compile_for_runtime('erlc', 'work.erl')} "
                f"-run work main {seconds}")
    program, source = {"python": ("python3", "work.py"), "node": ("node", "work.js")}[runtime]
    return f"{program} {flags} {RUNTIME_PROGRAMS / source} {seconds}"


@functools.cache
def mount_sysfs():
    """The lab's root has none, and perf looks there for the CPUs."""
    sh("mountpoint -q /sys || mount -t sysfs -o ro sysfs /sys")


def stand_in_module():
    """Make ./lbr-callstack run the command beside a stand-in for the loaded module.

    What it would change on the machine are plain files here: ./kernel is its /sys/kernel, and
    ./max_stack its kernel.perf_event_max_stack. ./tmp is its TMPDIR. Chains are the stock
    kernel's, so programs need FRAME_POINTERS.
    """
    mount_sysfs()
    # Built now, since a test may go on as a user who could not.
    programs.reader()
    sh(f"""mkdir -p run tmp {STAND_IN_SWITCH.parent}
           echo 1 >{STAND_IN_SWITCH}
           echo 0 >{STAND_IN_SWITCH.with_name('ring_depth')}
           echo 127 >max_stack""")
    Path("lbr-callstack").write_text(f"""#!/usr/bin/env -S unshare -m sh -e
        mount --bind '{Path.cwd()}/kernel' /sys/kernel
        mount --bind '{Path.cwd()}/run' /run
        mount --bind '{Path.cwd()}/max_stack' /proc/sys/kernel/perf_event_max_stack
        TMPDIR='{Path.cwd()}/tmp' exec '{COMMAND}' "$@"\n""")
    Path("lbr-callstack").chmod(0o755)


def provide_commands():
    sh(f"cp {compile_program()} .; ln -sf '{COMMAND}' /usr/local/bin")


def prepare_guest():
    """The state that the manual starts from, with ./program to profile."""
    provide_commands()
    SWITCH.write_text("1")


def manual_commands(page, heading):
    """The shell blocks of one section of the admin guide."""
    text = (CHECKOUT / f"Documentation/admin-guide/{page}.rst").read_text()
    parts = re.split(r"^(\w.*)\n[-=]{3,}\n", text, flags=re.MULTILINE)
    section = parts[parts.index(heading) + 1]
    return [textwrap.dedent(block) for block in
            re.findall(r"^\.\. code-block:: sh\n\n((?:   .*\n|\n)+)", section, re.MULTILINE)]


def parse_folded(text):
    stacks = Counter()
    for stack, count in re.findall(r"^(\S.*;.*) (\d+)$", text, re.MULTILINE):
        stacks[stack] += int(count)
    return stacks


def recorded_stacks(options=""):
    return parse_folded(sh(f"perf script --no-inline {options} | lbr-callstack fold"))


def pprof(arguments):
    return sh(f"go tool pprof -symbolize=none {arguments}")


def share(stacks, pattern, among=""):
    """Of the samples that match @among, the part that matches @pattern."""
    chosen = {stack: count for stack, count in stacks.items() if re.search(among, stack)}
    assert chosen, f"no sample matches {among}: {stacks}"
    return (sum(count for stack, count in chosen.items() if re.search(pattern, stack))
            / sum(chosen.values()))


def expect_whole(stacks, calls):
    """Nearly all samples in the last of @calls have them all, from _start on."""
    chain = rf"^program;_start;[^;]+;[^;]+;{calls}(;|$)"
    assert share(stacks, chain, among=rf";{calls.split(';')[-1]}(;|$)") >= 0.9, stacks
