# SPDX-License-Identifier: GPL-2.0
"""The command's programs in C, which a guest cannot build in its read-only /src."""

import subprocess

from . import root
from .cache import CHECKOUT, step


def build() -> None:
    """They go to the checkout's build/, where the command looks for them."""
    def make(*options: str) -> root.Command:
        return root.inside(["make", "-s", "-C", "/src/tools/lbr-callstack", *options],
                           {"/src": CHECKOUT})

    if subprocess.run(make("--question")).returncode:
        step("compiling the command", make(root.JOBS))
