# SPDX-License-Identifier: GPL-2.0
"""In a guest: with no flag, 'record' names the heavy function of each runtime, in whole chains."""

from pathlib import Path

import pytest

from common import parse_folded, provide_commands, running, runtime_command, sh, share

RECORD = "lbr-callstack record --enable -F 99 -o out.folded"


def check(text):
    stacks = parse_folded(Path("out.folded").read_text())
    assert share(stacks, "heavy", among="heavy|light") > 0.75, text
    assert share(stacks, "heavy") > 0.2, text
    assert share(stacks, r"\[cut\]", among="heavy") < 0.05, text


@pytest.mark.parametrize("runtime", ("python", "node", "java", "erlang"))
def test_started(runtime):
    provide_commands()
    check(sh(f"{RECORD} -- {runtime_command(runtime, 20)}"))


def test_a_running_jvm():
    provide_commands()
    with running(runtime_command("java", 9999)) as pid:
        check(sh(f"{RECORD} -p {pid} -d 20s"))
