# SPDX-License-Identifier: GPL-2.0
"""In a guest: type the README's steps, in its order, as a user who may run sudo."""

import contextlib
import pwd
import re
import shlex
import textwrap
from pathlib import Path

from common import BUSY, CHECKOUT, SWITCH, compile_program, expect, expect_whole, parse_folded, sh

USER = "newcomer"
MODULE = Path("/sys/module/lbr_callstack")
LBR = Path("/sys/bus/event_source/devices/cpu/caps/branches")


def create_user():
    sh(f"""useradd --create-home {USER}
           echo '{USER} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{USER}""")
    return Path(pwd.getpwnam(USER).pw_dir)


def type_in(directory, command):
    return sh(f"cd '{directory}'; runuser -u {USER} -- bash -eo pipefail -c {shlex.quote(command)}")


def steps():
    """The commands of the README's first three blocks: any machine's two, and Intel's."""
    blocks = re.findall(r"(?:^    .*\n)+", (CHECKOUT / "README").read_text(), re.MULTILINE)
    assert blocks[3].split()[:2] == ["make", "check"]
    text = textwrap.dedent("".join(blocks[:3 if LBR.exists() else 2]))
    return text.replace("\\\n", "").splitlines()


def check_packages(step):
    """The guest has no network, and its kernel's headers come from no package."""
    names = [name for name in step.split()[3:] if not re.search(r"\(uname|-r\)", name)]
    assert sh(f"dpkg-query -Wf '${{db:Status-Status}}\\n' {' '.join(names)}").split() == [
        "installed"] * len(names)


def check_flame_graph(directory, summary):
    has_pmu = Path("/sys/bus/event_source/devices/cpu").exists()
    expect(f"samples of {'cycles' if has_pmu else 'cpu-clock'}", summary)
    expect(r"<title>compute \(", (directory / "cpu.svg").read_text())
    assert (directory / "cpu.svg").owner() == USER
    assert not MODULE.exists()


def check_perf_data(directory):
    assert SWITCH.read_text() == "1\n"
    text = type_in(directory, "sudo perf script --no-inline | lbr-callstack fold")
    expect_whole(parse_folded(text), BUSY)


@contextlib.contextmanager
def slow_sampling():
    """At perf's default of 4,000 samples a second, an emulated CPU does nothing else."""
    def limit(rate):
        # The limit cannot be written while the lab has perf's throttling off.
        sh(f"""sysctl kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate={rate}
               sysctl kernel.perf_cpu_time_max_percent=0""")

    earlier = int(sh("sysctl -n kernel.perf_event_max_sample_rate"))
    limit(250)
    try:
        yield
    finally:
        limit(earlier)


@slow_sampling()
def follow(directory, install):
    """Without @install, the module and the command must be installed already."""
    sh(f"cp {compile_program()} '{directory}'")
    profilers = []
    for step in steps():
        if "apt-get install" in step:
            check_packages(step)
        elif "make install" not in step or install:
            output = type_in(directory, step)
        if "lbr-callstack record" in step:
            check_flame_graph(directory, output)
        elif "perf record" in step:
            check_perf_data(directory)
        profilers += re.findall(r"record (--enable|-g|--call-graph lbr)", step)
    assert profilers == ["--enable", "-g", *["--call-graph lbr"] * LBR.exists()]
