# SPDX-License-Identifier: GPL-2.0
"""Have flamegraph.pl draw a profile."""

from __future__ import annotations

import html
import os
import re
import shutil
import subprocess
from collections import Counter

from . import Error
from .fold import folded_lines
from .profile import OFF_CPU, Profile, Style
from .progress import printable

# Where packages of Devel::NYTProf put their copy.
PLACES = ("/usr/share/perl5/Devel/NYTProf", "/usr/lib64/perl5/vendor_perl/Devel/NYTProf")

# flamegraph.pl turns < and > into parentheses, takes a name's last number for a
# second count, and copies backslashes into a script's strings. So it gets
# private-use characters in their place, which printable() lets no name hold.
HIDE = str.maketrans("<>\\", "\ue000\ue001\ue002")
LAST_NUMBER = re.compile(r" (?=[\d.]+$)")
HANDLER = re.compile(r'onmouseover="[^"]*"')
REVEAL = str.maketrans({"\ue000": "&lt;", "\ue001": "&gt;", "\ue002": "\\", "\ue003": " "})


def find_program() -> str:
    search = os.pathsep.join(PLACES)
    found = shutil.which("flamegraph.pl") or shutil.which("flamegraph.pl", os.R_OK, search)
    if not found:
        raise Error("a flame graph needs flamegraph.pl. It is in the package libdevel-nytprof-perl "
                    "on Debian and Ubuntu, and flamegraph on Fedora and in EPEL.")
    return found


def render(profile: Profile, style: Style) -> bytes:
    stacks: Counter[str] = Counter()
    for stack, weight in profile.folded().items():
        stacks[LAST_NUMBER.sub("\ue003", printable(stack).translate(HIDE))] += weight
    unit = "ns" if profile.in_nanoseconds else re.sub(r"[^\w:/=.-]", "_", profile.kind)
    result = subprocess.run(
        ["perl", "-CSDA", find_program(), f"--title={html.escape(printable(style.title))}",
         *([f"--minwidth={style.min_width}"] if style.min_width else []),
         f"--countname={unit}", f"--colors={'io' if profile.kind == OFF_CPU else 'hot'}"],
        input=b"".join(folded_lines(stacks)), capture_output=True)
    if result.returncode:
        raise Error(f"flamegraph.pl failed: {result.stderr.decode(errors='replace').strip()}")
    picture = HANDLER.sub(lambda found: found[0].replace("\ue002", "\\\\"), result.stdout.decode())
    return picture.translate(REVEAL).encode()
