# SPDX-License-Identifier: GPL-2.0
"""Have flamegraph.pl draw a profile."""

from __future__ import annotations

import html
import re
import subprocess
from collections import Counter

from . import Error
from .fold import folded_lines
from .packages import find_flamegraph
from .profile import OFF_CPU, Profile, Style
from .progress import printable

# flamegraph.pl turns < and > into parentheses, takes a name's last number for a
# second count, and copies backslashes into a script's strings. So it gets
# private-use characters in their place, which printable() lets no name hold.
HIDE = str.maketrans("<>\\", "\ue000\ue001\ue002")
LAST_NUMBER = re.compile(r" (?=[\d.]+$)")
HANDLER = re.compile(r'onmouseover="[^"]*"')
REVEAL = str.maketrans({"\ue000": "&lt;", "\ue001": "&gt;", "\ue002": "\\", "\ue003": " "})


def render(profile: Profile, style: Style) -> bytes:
    stacks: Counter[str] = Counter()
    for stack, weight in profile.folded().items():
        stacks[LAST_NUMBER.sub("\ue003", printable(stack).translate(HIDE))] += weight
    unit = "ns" if profile.in_nanoseconds else re.sub(r"[^\w:/=.-]", "_", profile.kind)
    result = subprocess.run(
        ["perl", "-CSDA", find_flamegraph(), f"--title={html.escape(printable(style.title))}",
         *([f"--minwidth={style.min_width}"] if style.min_width else []),
         f"--countname={unit}", f"--colors={'io' if profile.kind == OFF_CPU else 'hot'}"],
        input=b"".join(folded_lines(stacks)), capture_output=True)
    if result.returncode:
        raise Error(f"flamegraph.pl failed: {result.stderr.decode(errors='replace').strip()}")
    picture = HANDLER.sub(lambda found: found[0].replace("\ue002", "\\\\"), result.stdout.decode())
    return picture.translate(REVEAL).encode()
