# SPDX-License-Identifier: GPL-2.0
"""The outputs of a profile: the name picks the format, and a failure loses no recording."""

from __future__ import annotations

import contextlib
import io
import os
import secrets
import shutil
import sys
from pathlib import Path
from typing import BinaryIO, NamedTuple

from . import Error, firefox, flame_graph, frames, heaviest, packages, summary
from .output_file import PRIVATE, READ_WRITE, OutputFile, caller, real_path
from .profile import OFF_CPU, WALL, Profile
from .units import units_of

STANDARD_OUTPUT = "-"
SUFFIXES = {"svg": (".svg",), "folded": (".folded", ".collapsed", ".txt"),
            "pprof": (".pb.gz", ".pprof"), "firefox": (".json.gz",), "data": (".data",)}
PURPOSES = {"svg": "a flame graph", "folded": "folded stacks", "pprof": "pprof",
            "firefox": "the Firefox Profiler", "data": "the raw recording"}
BINARY = ("pprof", "firefox", "data")


class Style(NamedTuple):
    title: str = ""
    min_width: int | None = None


def render_picture(profile: Profile, style: Style) -> bytes:
    total = sum(profile.weights.values())
    if not total:
        raise Error("every stack weighs 0, so there is nothing to draw.")
    listed = [flame_graph.Listed(function.name, function.weight / total,
                                 f"{function.weight / total:.1%}", function.caption)
              for function in heaviest.tally(profile).heaviest()]
    subtitle = (summary.extent(profile) + f", {profile.lost:,} lost" * bool(profile.lost)
                + ", truncated" * profile.truncated + ". The heaviest functions:")
    return flame_graph.render(flame_graph.Graph(style.title, subtitle, units_of(profile), listed,
                                                frames.chains(profile), min_width=style.min_width))


def format_of(name: str) -> str | None:
    return next((format for format, suffixes in SUFFIXES.items()
                 if name.lower().endswith(suffixes)), None)


class Output:
    """Making one checks all that can be checked before the recording."""

    def __init__(self, path: Path, formats: tuple[str, ...] = tuple(SUFFIXES),
                 chosen: str | None = None) -> None:
        """@chosen is the format for a name that tells none."""
        self.is_stdout = str(path) == STANDARD_OUTPUT
        self.name = "standard output" if self.is_stdout else str(path)
        format = format_of(path.name) or chosen
        if self.is_stdout and not format:
            # Whoever types '-o - >cpu.svg' has named a format.
            format = format_of(real_path(sys.stdout.fileno()))
            format = format or ("folded" if "folded" in formats else formats[0])
        if format not in formats:
            raise Error(f"{self.name}: the name must end in " + ", ".join(
                f"{SUFFIXES[format][0]} for {PURPOSES[format]}" for format in formats) + ".")
        if self.is_stdout and format in BINARY and sys.stdout.isatty():
            raise Error(f"the format {format} is binary, and standard output is a terminal.")
        if format == "pprof":
            packages.require([packages.PROTOBUF])
        self.format, self.needs_timeline = format, format == "firefox"
        # As perf's own, a raw recording is private: it shows where the kernel was loaded.
        self.file = None if self.is_stdout else OutputFile(
            path, PRIVATE if format == "data" else READ_WRITE)

    def render(self, profile: Profile, style: Style) -> bytes:
        if self.format == "svg":
            return render_picture(profile, style)
        if self.format == "firefox":
            return firefox.render(profile, style.title)
        if self.format == "pprof":
            from . import pprof  # Only this format needs protobuf.
            return pprof.render(profile)
        return frames.render_folded(profile)

    def copy(self, source: BinaryIO) -> None:
        if self.file:
            self.file.write(source)
            return
        try:
            # Not through sys.stdout, which would keep what it could not write, and try again.
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                shutil.copyfileobj(source, file)
        except BrokenPipeError:
            pass
        except OSError as error:
            raise Error(f"cannot write {self.name}: {error.strerror}") from None

    def write(self, profile: Profile, style: Style = Style(), raw: Path | None = None) -> None:
        source: BinaryIO = (open(raw, "rb") if raw and self.format == "data" else
                            io.BytesIO(self.render(profile, style)))
        with source:
            self.copy(source)


def rescue(raw: Path, view: str = "") -> str:
    """Move a recording out of its temporary directory, which needs no space. Say where it is."""
    kept = raw.parent.with_name(f"lbr-callstack-{secrets.token_hex(6)}.data")
    os.chmod(raw, PRIVATE)
    owner = caller()
    if owner:
        with contextlib.suppress(PermissionError):
            os.chown(raw, *owner)
    raw.rename(kept)
    option = f" --{view}" * (view in (OFF_CPU, WALL))
    return f"The recording is kept, and 'lbr-callstack report {kept}{option}' draws it."
