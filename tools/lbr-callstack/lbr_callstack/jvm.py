# SPDX-License-Identifier: GPL-2.0
"""Ask a running HotSpot JVM to write its perf map, as 'jcmd PID Compiler.perfmap' does.

The JVM takes requests on a socket in its /tmp. It opens that socket when it gets SIGQUIT
and finds a trigger file there. Its owner controls all those paths, so a child process
does the work, in the JVM's namespaces and root, as its user, and with no capabilities.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import select
import signal
import socket
import struct
import sys
import time
from typing import NoReturn

from . import Error, processes
from .processes import Mapping, Task

LISTEN_SECONDS, ANSWER_SECONDS, POLL_SECONDS = 5, 20, 0.02
# The protocol's version, the operation, and its three arguments.
REQUEST = b"1\0jcmd\0Compiler.perfmap\0\0\0"
PERF_DATA_BYTES = 1 << 21
SILENT = "it did not answer"

NAMESPACES = ("mnt", "net", "ipc", "uts", "cgroup")
PR_SET_DUMPABLE, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS = 4, 28, 38
SECBIT_NO_SETUID_FIXUP = 1 << 2
CAPABILITY_VERSION_3 = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


def has_file(mappings: list[Mapping], name: str) -> bool:
    return any(f"/{name}" in mapping.path for mapping in mappings)


def find(pid: int) -> Task | None:
    """A live thread of the process, if that is a JVM."""
    threads = processes.threads(pid)
    return threads[0] if any(thread.name == "VM Thread" for thread in threads) else None


def checked(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def prctl(option: int, value: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def other_namespace(jvm: Task, name: str) -> int | None:
    """A descriptor for the JVM's namespace, unless we are in it already."""
    theirs = f"/proc/{jvm.tid}/ns/{name}"
    if not os.path.exists(f"/proc/self/ns/{name}") or os.path.samefile(theirs,
                                                                       f"/proc/self/ns/{name}"):
        return None
    return os.open(theirs, os.O_RDONLY)


def enter(jvm: Task) -> None:
    """Keep no right that the JVM lacks. We stay outside its PID namespace, and out of its sight."""
    uid, gid = (int(jvm.status[key].split()[1]) for key in ("Uid", "Gid"))
    users, *others = (other_namespace(jvm, name) for name in ("user", *NAMESPACES))
    root = os.open(f"/proc/{jvm.tid}/root", os.O_PATH)
    for namespace in filter(None, others):
        checked(libc.setns(namespace, 0))
    if not os.path.samestat(os.fstat(root), os.stat("/")):
        os.fchdir(root)
        os.chroot(".")
    os.chdir("/")
    if not os.geteuid():
        # Entering a user namespace takes capabilities, which setresuid() would clear.
        prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
        os.setgroups([int(group) for group in jvm.status["Groups"].split()])
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
    if users:
        checked(libc.setns(users, 0))
    for descriptor in filter(None, (root, users, *others)):
        os.close(descriptor)
    prctl(PR_SET_DUMPABLE, 0)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    checked(libc.capset(struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24)))


def signal_hazard(jvm: Task, mappings: list[Mapping]) -> str:
    """Why SIGQUIT might do anything else than open the socket, such as end the process."""
    threads = {thread.name for thread in processes.threads(jvm.pid)}
    if (not int(jvm.status["SigCgt"], 16) & 1 << signal.SIGQUIT - 1
            or "Signal Dispatch" not in threads):
        return "it has no handler for SIGQUIT"
    # A program that embeds a JVM may have put its own handler in place of the JVM's.
    if not has_file(mappings, "libjli.so"):
        return "it is embedded in another program"
    if "Attach Listener" in threads:
        return "its socket in /tmp is gone"
    return ""


def allows_attaching(counter_files: list[str], options: str) -> bool:
    """A JVM that does not would answer the signal with a thread dump on its standard output."""
    for path in counter_files:
        with contextlib.suppress(OSError):
            counters = os.read(os.open(path, os.O_RDONLY | os.O_NONBLOCK), PERF_DATA_BYTES)
            if found := re.search(rb"sun\.rt\.jvmCapabilities\0+([01])", counters):
                return found[1] == b"1"
    # Without those counters, only its options tell, and we cannot see those that are in a file.
    return bool(options) and not re.search(
        r"\+DisableAttachMechanism|-XX:Flags=|-XX:VMOptionsFile=|[\0= ]@", options)


def connect(jvm: Task) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(b"/tmp/.java_pid%d" % jvm.own_pid)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    peer, _, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                            struct.calcsize("iII")))
    if peer != jvm.pid:
        raise Error("its socket in /tmp belongs to another process")
    return connection


def start_listener(jvm: Task, pidfd: int) -> socket.socket:
    trigger = f"/tmp/.attach_pid{jvm.own_pid}"
    # The JVM ignores another user's trigger, so it must be one that we have made.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(trigger)
    os.close(os.open(trigger, os.O_CREAT | os.O_EXCL, 0o600))
    try:
        signal.pidfd_send_signal(pidfd, signal.SIGQUIT)
        deadline = time.monotonic() + LISTEN_SECONDS
        while not (connection := connect(jvm)):
            if time.monotonic() > deadline or select.select([pidfd], [], [], POLL_SECONDS)[0]:
                raise Error(SILENT)
        return connection
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(trigger)


def request_map(pid: int) -> None:
    """In the child. The descriptor comes first, so that no later owner of the ID is signalled."""
    pidfd = os.pidfd_open(pid)
    jvm = find(pid)
    mappings = processes.code_mappings(jvm.tid) if jvm else None
    if not jvm or not mappings or not has_file(mappings, "libjvm.so"):
        raise Error("its memory map cannot be read")
    if jvm.state in "Tt":
        raise Error("it is stopped")
    hazard = signal_hazard(jvm, mappings)
    counter_files = re.findall(r" (/\S*/hsperfdata_.*)", processes.read(f"/proc/{jvm.tid}/maps"))
    options = "".join(processes.read(f"/proc/{jvm.tid}/{name}") for name in ("cmdline", "environ"))

    # Nothing may be imported from the JVM's file system.
    sys.meta_path.clear()
    enter(jvm)
    connection = connect(jvm)
    if not connection:
        if hazard or not allows_attaching(counter_files, options):
            raise Error(hazard or "it may have been started with -XX:+DisableAttachMechanism")
        connection = start_listener(jvm, pidfd)
    connection.sendall(REQUEST)
    answer = connection.recv(4096, socket.MSG_WAITALL)
    if b"Unknown diagnostic command" in answer:
        raise Error("it is older than JDK 17")
    if not answer.startswith(b"0\n"):
        raise Error("it refused")


def run_child(pid: int, result: int) -> NoReturn:
    try:
        os.closerange(0, result)
        os.closerange(result + 1, os.sysconf("SC_OPEN_MAX"))
        # Descriptor 0 stays taken, and the JVM's user gets no way to our terminal.
        os.open(os.devnull, os.O_RDONLY)
        os.setsid()
        try:
            request_map(pid)
            os.write(result, b"\n")
        except Error as error:
            os.write(result, str(error).encode())
        except OSError as error:
            os.write(result, f"attaching failed: {error.strerror}".encode())
    finally:
        os._exit(0)


def ask_for_map(pid: int) -> str:
    """Return why the JVM has not written its map, or nothing if it has."""
    result, its_result = os.pipe()
    child = os.fork()
    if not child:
        run_child(pid, its_result)
    os.close(its_result)
    answer = b""
    try:
        if select.select([result], [], [], ANSWER_SECONDS)[0]:
            answer = os.read(result, 4096)
    finally:
        os.close(result)
        os.kill(child, signal.SIGKILL)
        # One that is stuck on the JVM's file system is left to init.
        os.waitpid(child, 0 if answer else os.WNOHANG)
    return answer.decode().strip() if answer else SILENT
