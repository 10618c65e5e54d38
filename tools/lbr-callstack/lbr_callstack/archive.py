# SPDX-License-Identifier: GPL-2.0
"""The directory in which collect keeps its profiles."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

DEFAULT_DIRECTORY = Path("/var/lib/lbr-callstack")
STEM = "cpu-%Y%m%dT%H%M%SZ"
# The further parts of a large profile have numbers, from 2.
NAME = re.compile(r"(cpu-\d{8}T\d{6}Z)(?:-\d+)?\.pb\.gz")


def names_in(directory: Path) -> list[re.Match[str]]:
    """Oldest first."""
    return [found for found in map(NAME.fullmatch, sorted(os.listdir(directory))) if found]


def profiles_in(directory: Path) -> list[Path]:
    return [directory / name[0] for name in names_in(directory)]


def make_room(directory: Path, start: float, keep: int) -> None:
    """Leave the profiles of @keep intervals, counting the one that begins at @start."""
    names, new = names_in(directory), time.strftime(STEM, time.gmtime(start))
    older = sorted({name[1] for name in names} - {new}, reverse=True)
    doomed = set(older[keep - 1:])
    for name in names:
        if name[1] in doomed:
            (directory / name[0]).unlink(missing_ok=True)


def free_path(directory: Path, start: float) -> Path:
    stem, number = time.strftime(STEM, time.gmtime(start)), 1
    path = directory / f"{stem}.pb.gz"
    while os.path.lexists(path):
        number += 1
        path = directory / f"{stem}-{number}.pb.gz"
    return path


def last_written(directory: Path) -> int | None:
    """In seconds since the epoch, or None if collect has never run there."""
    try:
        return int(profiles_in(directory)[-1].stat().st_mtime)
    # The upload command may remove each profile, and only root may list the unit's directory.
    except (OSError, IndexError):
        return int(directory.stat().st_mtime) if os.path.isdir(directory) else None
