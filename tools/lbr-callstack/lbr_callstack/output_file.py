# SPDX-License-Identifier: GPL-2.0
"""Write a file for the user, also as root and in a directory that other users can change.

The data goes to a new file, which then takes the name. So nothing that had
the name before is opened or followed, and only a complete file replaces it.
"""

from __future__ import annotations

import contextlib
import errno
import os
import pwd
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from . import Error

READ_WRITE, PRIVATE = 0o666, 0o600


class User(NamedTuple):
    uid: int
    gid: int


def caller() -> User | None:
    """The user who made us root with sudo."""
    uid, gid = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    if os.geteuid() == 0 and uid.isdecimal() and gid.isdecimal() and int(uid):
        return User(int(uid), int(gid))
    return None


@contextlib.contextmanager
def acting_as(user: User | None) -> Iterator[None]:
    if not user:
        yield
        return
    own_group, own_groups, groups = os.getegid(), os.getgroups(), []
    with contextlib.suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(user.uid).pw_name, user.gid)
    try:
        os.setgroups(groups)
        os.setegid(user.gid)
        os.seteuid(user.uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def real_path(descriptor: int) -> str:
    return os.readlink(f"/proc/self/fd/{descriptor}")


class OutputFile:
    """Making one checks that it can be written, and changes nothing."""

    def __init__(self, path: Path, mode: int = READ_WRITE) -> None:
        self.path, self.mode = path, mode
        self.owner = caller()
        # Under sudo we write as the caller, since root has no rights in a home on NFS or FUSE.
        # Where the caller may not write, root does, and gives the file away.
        self.writer = self.owner
        with self.naming_errors():
            try:
                self.check()
            except OSError:
                if not self.writer:
                    raise
                self.writer = None
                self.check()

    @contextlib.contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(f"cannot write {self.path}: {error.strerror}") from None

    @contextlib.contextmanager
    def directory(self) -> Iterator[int]:
        with acting_as(self.writer):
            descriptor = os.open(self.path.parent, os.O_PATH | os.O_DIRECTORY)
            try:
                yield descriptor
            finally:
                os.close(descriptor)

    @contextlib.contextmanager
    def draft(self, directory: int, mode: int) -> Iterator[tuple[str, BinaryIO]]:
        name = f".lbr-callstack-{secrets.token_hex(8)}"
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=directory)
        try:
            with open(descriptor, "wb") as file:
                yield name, file
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=directory)

    def old_file(self, directory: int) -> os.stat_result | None:
        try:
            return os.lstat(self.path.name, dir_fd=directory)
        except FileNotFoundError:
            return None

    def check(self) -> None:
        with self.directory() as directory, self.draft(directory, PRIVATE):
            self.checked_directory = real_path(directory)
            old, parent = self.old_file(directory), os.fstat(directory)
            if not old:
                return
            if not stat.S_ISREG(old.st_mode) and not stat.S_ISLNK(old.st_mode):
                raise Error(f"{self.path} is not a regular file.")
            if parent.st_mode & stat.S_ISVTX and os.geteuid() not in (0, old.st_uid, parent.st_uid):
                raise OSError(errno.EPERM, "it is another user's, in a sticky directory")

    def is_owners(self, old: os.stat_result) -> bool:
        uid = self.owner.uid if self.owner else os.geteuid()
        return stat.S_ISREG(old.st_mode) and old.st_uid == uid

    def write(self, source: BinaryIO) -> None:
        with self.naming_errors(), self.directory() as directory:
            # During the recording, someone may have put a link in the place of a directory.
            if real_path(directory) != self.checked_directory:
                raise OSError(errno.ESTALE, f"its directory now leads to {real_path(directory)}")
            # The owner's own file lends its mode, but never a wider one than a new file gets:
            # whoever can write to the directory can choose which file has this name.
            old = self.old_file(directory)
            mode = self.mode & old.st_mode if old and self.is_owners(old) else self.mode
            with self.draft(directory, mode) as (name, file):
                shutil.copyfileobj(source, file)
                file.flush()
                os.fsync(file.fileno())
                if self.owner and not self.writer:
                    # File systems such as FAT have no owners.
                    with contextlib.suppress(PermissionError):
                        os.fchown(file.fileno(), *self.owner)
                os.replace(name, self.path.name, src_dir_fd=directory, dst_dir_fd=directory)
