# SPDX-License-Identifier: GPL-2.0
"""Build each part once, outside the checkout, keyed by its inputs."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

LAB = Path(__file__).resolve().parents[1]
CHECKOUT = LAB.parents[1]
CACHE = Path(os.environ.get("LBR_LAB_CACHE")
             or Path.home() / ".cache" / "lbr_callstack").resolve()

PROGRESS_SECONDS = 20
UNUSED_SECONDS = 14 * 24 * 3600


class LabError(Exception):
    """A failure whose message is all that the user needs."""

    def __init__(self, message: str, status: int = 125) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def key(inputs: Iterable[str | Path]) -> str:
    """Hash strings as they are, and files by name and content."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path):
            digest.update(item.name.encode() + b"\0" + item.read_bytes())
        else:
            digest.update(item.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:12]


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / name, "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another build of {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def workspace(name: str) -> Path:
    """A directory that outlives a build, so that the next is incremental."""
    path = CACHE / "work" / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def part(name: str, inputs: Iterable[str | Path],
         build: Callable[[Path], None]) -> Path:
    """Return the directory that build() filled from these inputs.

    It gets its final name last, so an interrupted build is never taken for
    a finished one.
    """
    final = CACHE / f"{name}@{key(inputs)}"
    if not final.exists():
        with locked(name):
            if not final.exists():
                partial = CACHE / f"{name}.partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                partial.rename(final)
                _drop_unused(name, final)
    os.utime(final)
    return final


def _drop_unused(name: str, keep: Path) -> None:
    for old in CACHE.glob(f"{name}@*"):
        if old != keep and time.time() - old.stat().st_mtime > UNUSED_SECONDS:
            shutil.rmtree(old)


def step(title: str, command: Sequence[str | Path]) -> None:
    """Run a long command. Show its progress, and its output if it fails."""
    say(title)
    (CACHE / "logs").mkdir(parents=True, exist_ok=True)
    path = CACHE / "logs" / (title.replace(" ", "-").replace("/", "-"))
    start = time.monotonic()
    with open(path, "w") as log, subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as job:
        while job.poll() is None:
            try:
                job.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"{title} ({time.monotonic() - start:.0f} s): "
                    + _tail(path, 1)[:70])
    if job.returncode:
        raise LabError(f"{title} failed. The end of {path}:\n"
                       + _tail(path, 60))


def _tail(path: Path, lines: int) -> str:
    return "\n".join(path.read_text(errors="replace").splitlines()[-lines:])
