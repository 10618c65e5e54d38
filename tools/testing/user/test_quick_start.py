# SPDX-License-Identifier: GPL-2.0
"""In a guest, with or without an LBR: from an installed module to a picture."""

import json

import readme
from common import expect, provide_commands, sh


def test_the_readme_in_its_order():
    """First in its guest, so that nothing keeps the module loaded."""
    provide_commands()
    sh("modprobe -r lbr_callstack")
    expect("(?s)not loaded.*--enable", sh("lbr-callstack record ./program", status=1))

    readme.follow(readme.create_user(), install=False)

    report = json.loads(sh("lbr-callstack status --json"))
    assert bool(report["notes"]) == (not report["ring"]["depth"]) == (not readme.LBR.exists())
