# SPDX-License-Identifier: GPL-2.0
"""The lbr-callstack command.

status, label and fold need only the standard library. status also keeps to
Python 3.6, so that it can tell a user of RHEL 8 that the kernel is too old.
"""

import sys

VERSION = "0.1.0"
MODULE = "lbr_callstack"
# The address that ends a cut chain, and the name that it is shown by.
MARKER = 0xfff
CUT = "[cut]"
UNKNOWN = "[unknown]"


class Error(Exception):
    """A failure whose text says all that the user needs."""


def warn(text: object) -> None:
    print(f"lbr-callstack: {text}", file=sys.stderr, flush=True)
