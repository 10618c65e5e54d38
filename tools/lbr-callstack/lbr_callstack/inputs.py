# SPDX-License-Identifier: GPL-2.0
"""Read a stored profile of any kind, from a file or from standard input."""

from __future__ import annotations

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from . import Error, packages, text_profile
from .profile import OFF_CPU, WALL, Profile
from .progress import Progress

STANDARD_INPUT = "-"
PERF_MAGIC, GZIP_MAGIC = b"PERFILE2", b"\x1f\x8b"
# Enough of a compressed file to tell text from pprof.
SNIFFED = 4096
GZIP_WINDOW = 16 + zlib.MAX_WBITS


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-e", "--event", help="which of several events, or maps, to show")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--off-cpu", dest="view", action="store_const", const=OFF_CPU, default="",
                      help="in a perf.data, weigh the time that threads spend waiting")
    view.add_argument("--wall", dest="view", action="store_const", const=WALL, default="",
                      help="in a perf.data, weigh running and waiting together, by thread")


def name_of(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    # A directory is what 'perf record --threads' writes.
    with (sys.stdin.buffer if str(path) == STANDARD_INPUT else
          open(path / "data" if path.is_dir() else path, "rb")) as file:
        # Ctrl-C is meant for the profiler that writes to the pipe, and prints as it exits.
        from_pipe = not file.seekable() and not file.isatty()
        handler = signal.getsignal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_IGN if from_pipe else handler)
        try:
            yield file
        finally:
            signal.signal(signal.SIGINT, handler)


def is_pprof(head: bytes) -> bool:
    """Both are compressed with gzip, but text has no control characters such as protobuf's tags."""
    try:
        start = zlib.decompressobj(GZIP_WINDOW).decompress(head, SNIFFED)
    except zlib.error:
        return False
    return not start.startswith(PERF_MAGIC) and any(byte in start for byte in b"\x08\x10\x12")


def read_recording(path: Path, options: argparse.Namespace, progress: Progress,
                   timeline: bool) -> Profile:
    from . import reader
    return reader.read(path, progress, event=options.event, view=options.view, timeline=timeline)


def read(path: Path, options: argparse.Namespace, progress: Progress,
         timeline: bool = False) -> Profile:
    with tempfile.TemporaryDirectory(prefix="lbr-callstack-") as directory:
        with opened(path) as file:
            head = file.read(SNIFFED)
            if not head.startswith(PERF_MAGIC):
                return read_other(file, head, name_of(path), options, timeline)
            if str(path) == STANDARD_INPUT or not file.seekable():
                path = Path(directory, "perf.data")
                with open(path, "wb") as copy:
                    copy.write(head)
                    shutil.copyfileobj(file, copy)
        return read_recording(path, options, progress, timeline)


def read_other(file: BinaryIO, head: bytes, name: str, options: argparse.Namespace,
               timeline: bool) -> Profile:
    if options.view:
        raise Error(f"--{options.view} needs a perf.data, and {name} is none. Other inputs are "
                    "shown with the weights that they have.")
    try:
        if head.startswith(GZIP_MAGIC) and is_pprof(head):
            packages.require([packages.PROTOBUF])
            from . import pprof
            return pprof.read(head + file.read())
        return text_profile.read(file, options.event, timeline, head)
    except Error as error:
        raise Error(f"{name}: {error}") from None
