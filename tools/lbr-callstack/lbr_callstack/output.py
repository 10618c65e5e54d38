# SPDX-License-Identifier: GPL-2.0
"""Output files: the name picks the format, and only a complete file replaces an old one."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import Error, flame_graph, packages
from .fold import folded_lines
from .profile import Profile, Style


def render_folded(profile: Profile, style: Style) -> bytes:
    return b"".join(folded_lines(profile.folded()))


def render_pprof(profile: Profile, style: Style) -> bytes:
    from . import pprof  # Only this format needs protobuf.
    return pprof.render(profile, style)


def format_of(path: Path) -> tuple[Callable[[Profile, Style], bytes], list[packages.Package]]:
    name = path.name.lower()
    if name.endswith(".svg"):
        return flame_graph.render, [packages.FLAMEGRAPH]
    if name.endswith((".pb.gz", ".pprof")):
        return render_pprof, [packages.PROTOBUF]
    if name.endswith((".folded", ".collapsed", ".txt")):
        return render_folded, []
    raise Error(f"{path}: the name must end in .svg for a flame graph, .folded for folded stacks, "
                "or .pb.gz for pprof.")


class Output:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.render, self.packages = format_of(path)
        if path.exists() and not path.is_file():
            raise Error(f"{path} is not a regular file.")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror}") from None

    def write(self, profile: Profile, style: Style = Style()) -> None:
        data = self.render(profile, style)
        draft = self.path.with_name(f".lbr-callstack-{secrets.token_hex(8)}")
        try:
            with open(draft, "xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(self.path, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        except OSError as error:
            raise Error(f"cannot write {self.path}: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)


def prepare(paths: list[Path]) -> list[Output]:
    """Before the recording, so that none is lost to a wrong name or a missing package."""
    outputs = [Output(path) for path in paths]
    packages.require([packages.PERF, packages.ELFTOOLS,
                      *(package for output in outputs for package in output.packages)])
    return outputs
