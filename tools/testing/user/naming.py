# SPDX-License-Identifier: GPL-2.0
"""Helpers for the tests of the reader."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from common import FRAME_POINTERS, mount_sysfs, sh
from lbr_callstack import frames, programs, reader
from lbr_callstack.progress import Progress
from recordings import Recording

SOURCES = Path(__file__).parent / "names"
QUIET = Progress(quiet=True)
NO_BUILD_ID = "-Wl,--build-id=none"
BASE = 0x10000000


@functools.cache
def built(command, source):
    """In a directory that every user can read."""
    directory = tempfile.mkdtemp()
    os.chmod(directory, 0o755)
    path = f"{directory}/{Path(source).stem}"
    sh(f"{command} -o {path} '{SOURCES / source}'")
    return path


def release(function, flags=""):
    return built(f"gcc {FRAME_POINTERS} -DNAME={function} {flags}", "release.c")


def runtime():
    return built(f"gcc {FRAME_POINTERS}", "runtime.c")


@contextlib.contextmanager
def recording(*target):
    mount_sysfs()
    with reader.Recorder(["-g", "-e", "cpu-clock:u", "-F", "2000", *map(str, target)]) as recorder:
        yield recorder


def profile_of(script):
    """Of a shell script and all that it starts."""
    with subprocess.Popen(["sh", "-ec", f"read go; {script}"], stdin=subprocess.PIPE) as shell:
        with recording("-p", shell.pid) as recorder:
            shell.communicate(b"\n")
            assert shell.returncode == 0
            return recorder.profile(QUIET)


def folded(profile):
    return frames.folded(profile)


def build_id(path):
    return re.search(r"Build ID: (\w+)", sh(f"readelf -n '{path}'"))[1]


def file_offsets(program):
    """Of each function, by binutils."""
    return {name: int(offset, 16) for name, offset in
            re.findall(r"<([\w@.]+)> \(File Offset: (\w+)\):", sh(f"objdump -dF '{program}'"))}


def read(made, **options):
    return reader.read(made.save(Path("made.data")), QUIET, **options)


def sampled_in(files, offset, wanted_id=""):
    """A stored profile with one sample at @offset of each of the @files."""
    made = Recording()
    for pid, path in enumerate(files, 1 << 23):
        made.mapping(1, pid, BASE, BASE, os.path.abspath(path), wanted_id)
        made.sample(1, pid, [BASE + offset])
    return read(made)


def names_at(files, offset, wanted_id=""):
    return [stack.locations[0].function for stack in sampled_in(files, offset, wanted_id).samples]


def wrap_worker(monkeypatch, script):
    """Have the reader run @script in place of its worker, which is $WORKER there."""
    directory = Path("programs").absolute()
    directory.mkdir()
    shutil.copy(programs.reader(), directory)
    (directory / programs.WORKER).write_text(
        f"#!/bin/bash\nWORKER='{programs.reader().with_name(programs.WORKER)}'\n{script}\n")
    (directory / programs.WORKER).chmod(0o755)
    monkeypatch.setattr(programs, "reader", lambda: directory / programs.READER)
