# SPDX-License-Identifier: GPL-2.0
"""Find the command's programs in C. In a checkout, build them when they are out of date."""

from __future__ import annotations

import functools
import os
import subprocess
from pathlib import Path

from . import Error, warn

READER, WORKER = "lbr-callstack-reader", "lbr-callstack-worker"
# This is PREFIX/share/lbr-callstack, or tools/lbr-callstack in a checkout.
HOME = Path(__file__).resolve().parents[1]
TOP = HOME.parents[1]
SOURCES = {READER: ("common/*", "reader/*", "Makefile"),
           WORKER: ("common/*", "worker/*", "Makefile")}

HOW_TO_BUILD = """cannot build the command's programs in C. On Debian or Ubuntu, run:
    sudo apt-get install gcc make libdw-dev libdebuginfod-dev libiberty-dev libzstd-dev
On Fedora or RHEL:
    sudo dnf install gcc make elfutils-devel elfutils-debuginfod-client-devel binutils-devel"""
LINES_OF_COMPLAINT = 6


def is_current(program: Path) -> bool:
    return program.exists() and program.stat().st_mtime_ns >= max(
        source.stat().st_mtime_ns for pattern in SOURCES[program.name]
        for source in HOME.glob(pattern))


def build() -> None:
    """Under sudo it is done as the checkout's owner, who could not remove root's files."""
    owner = TOP.stat()
    become = not os.geteuid() and owner.st_uid
    try:
        result = subprocess.run(
            ["make", "-s", "-j2", "-C", HOME], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, errors="replace",
            env={"PATH": os.environ.get("PATH", os.defpath)}, user=owner.st_uid if become else None,
            group=owner.st_gid if become else None, extra_groups=[] if become else None)
    except FileNotFoundError:
        raise Error(HOW_TO_BUILD) from None
    if result.returncode:
        raise Error("\n    ".join([f"{HOW_TO_BUILD}\nmake said:",
                                   *result.stdout.splitlines()[:LINES_OF_COMPLAINT]]))


@functools.cache
def reader() -> Path:
    """The worker lies beside it."""
    if not (HOME / "Makefile").exists():
        directory = TOP / "libexec/lbr-callstack"
        if not all((directory / name).exists() for name in SOURCES):
            raise Error(f"{directory} lacks the command's programs. Install the command again.")
        return directory / READER

    directory = TOP / "build/command" / str(os.confstr("CS_GNU_LIBC_VERSION")).replace(" ", "-")
    if not all(is_current(directory / name) for name in SOURCES):
        if os.isatty(2):
            warn(f"building its programs in {directory}")
        build()
    return directory / READER
