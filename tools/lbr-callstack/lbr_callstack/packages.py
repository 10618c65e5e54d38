# SPDX-License-Identifier: GPL-2.0
"""What record, report and collect need beyond Python, so that one message names all that lacks."""

from __future__ import annotations

import importlib
import shutil
from collections.abc import Callable, Iterable
from typing import NamedTuple

from . import Error


class Package(NamedTuple):
    name: str
    is_installed: Callable[[], object]
    debian: str
    fedora: str


def can_import(module: str) -> bool:
    try:
        return bool(importlib.import_module(module))
    except ModuleNotFoundError:
        return False


PERF = Package("perf", lambda: shutil.which("perf"), "linux-perf", "perf")
PROTOBUF = Package("protobuf", lambda: can_import("google.protobuf"), "python3-protobuf",
                   "python3-protobuf")


def require(packages: Iterable[Package]) -> None:
    missing = [package for package in dict.fromkeys(packages) if not package.is_installed()]
    if missing:
        names, _, debian, fedora = zip(*missing)
        raise Error(f"not installed: {', '.join(names)}. On Debian or Ubuntu, run:\n"
                    f"    sudo apt-get install {' '.join(debian)}\n"
                    "On Fedora, or on RHEL with EPEL:\n"
                    f"    sudo dnf install {' '.join(fedora)}"
                    + "\nUbuntu has perf in linux-tools-$(uname -r)." * (PERF in missing))
