# SPDX-License-Identifier: GPL-2.0
"""The lbr-callstack command.

status, label and fold need only the standard library.
"""

import sys
from pathlib import Path

# In a checkout, version.h is a link to the module's header. An installation has a copy.
VERSION = Path(__file__).with_name("version.h").read_text().split('"')[1]
MODULE = "lbr_callstack"
# The address that ends a cut chain, and the name that it is shown by.
MARKER = 0xfff
CUT = "[cut]"
UNKNOWN = "[unknown]"


class Error(Exception):
    """A failure whose text says all that the user needs."""


def warn(text: object) -> None:
    print(f"lbr-callstack: {text}", file=sys.stderr, flush=True)
