# SPDX-License-Identifier: GPL-2.0
"""Boot a guest, run one command in it, and judge how that went."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import BinaryIO

from . import console, cpus, kernels, module, qemu, root, sharing
from .cache import CHECKOUT, LAB, LabError, part, step, workspace

EXIT_TIMEOUT = 124
MEMORY_MIB = 3072
BOOT_MODULES = "virtio_pci virtio_blk virtio_console erofs overlay"

# An emulator on a busy host is slow, so the kernel's checks of its clocks and stalls are lenient.
KERNEL_ARGUMENTS = """
    console=ttyS0 loglevel=5 panic=-1 oops=panic no_timer_check tsc=reliable
    watchdog_thresh=60 cryptomgr.notests rcupdate.rcu_cpu_stall_timeout=120
""".split()

# Mitigations and the NMI watchdog slow the emulator down, and perf takes its NMIs for too long.
UNLESS_DEFAULTS = "mitigations=off nmi_watchdog=0 sysctl.kernel.perf_cpu_time_max_percent=0".split()

# Up to Linux 6.12, mitigations=off overrides pti=on. The model has no IBRS, of which the
# kernel would warn.
ONLY_ISOLATION = ("mitigations=auto spectre_v2=off retbleed=off "
                  "spec_rstack_overflow=off").split()

BUILD_INITRAMFS = """
    mkdir -p /tmp/fs/bin /tmp/fs/modules
    cp /usr/bin/busybox /tmp/fs/bin
    modprobe -d "$1" -S "$2" -a --show-depends $3 |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >/tmp/needed
    xargs -r cp -t /tmp/fs/modules </tmp/needed
    sed 's,.*/,,' /tmp/needed >/tmp/fs/modules/order
    (cd /tmp/fs; find . | cpio --quiet -o -H newc) >initramfs
"""

ADD_TO_INITRAMFS = """
    cp "$1" initramfs
    (cd files; find . | cpio --quiet -o -H newc) >>initramfs
"""


def _initramfs(kernel: kernels.Kernel, options: argparse.Namespace,
               run: Path) -> Path:
    """The kernel's boot modules, our modules and the command."""
    modules = f"{BOOT_MODULES} {sharing.modules(kernel)}"

    def build(directory: Path) -> None:
        step(f"making the initramfs for {kernel.name}",
             root.script(BUILD_INITRAMFS,
                         root.seen(kernel.directory / "tree/usr"),
                         kernel.release, modules,
                         cwd=root.seen(directory)))

    base = part(f"initramfs-{kernel.name}",
                [kernel.directory.name, BUILD_INITRAMFS, modules], build)
    layer = run / "files/layer"
    if not options.no_module:
        shutil.copytree(module.layer(kernel), layer)
    (layer / "etc/lab").mkdir(parents=True)
    shutil.copy(LAB / "guest/init", run / "files")
    shutil.copy(LAB / "guest/run", layer / "etc/lab")
    (layer / "etc/lab/command").write_text(
        f"exec {shlex.join(options.command)}\n")
    if not (options.no_module or options.no_load):
        (layer / "etc/lab/load-module").touch()
    if options.suspends:
        (layer / "etc/lab/suspends").touch()
    subprocess.run(root.script(ADD_TO_INITRAMFS,
                               root.seen(base / "initramfs"),
                               cwd=root.seen(run)), check=True)
    return run / "initramfs"


def _command_line(options: argparse.Namespace) -> str:
    isolation = ONLY_ISOLATION if "pti=on" in " ".join(options.append).split() else []
    for_speed = [] if options.defaults else UNLESS_DEFAULTS + isolation
    return " ".join(KERNEL_ARGUMENTS + for_speed + options.append)


def _cpus_and_memory(options: argparse.Namespace) -> list[str]:
    """Each node is a socket with its share of the memory, which virtiofsd can map."""
    if options.smp % options.nodes or MEMORY_MIB % options.nodes:
        raise LabError(f"--nodes {options.nodes} must divide both --smp {options.smp} and the "
                       f"guest's {MEMORY_MIB} MiB")
    arguments = [*cpus.qemu_arguments(options.cpu, options.model, options.smp, options.paging == 5),
                 "-m", f"{MEMORY_MIB}M"]
    if options.nodes == 1:
        return arguments
    arguments += ["-smp", f"sockets={options.nodes}"]
    for node in range(options.nodes):
        arguments += [
            "-object", f"memory-backend-memfd,id=node{node},size={MEMORY_MIB // options.nodes}M",
            "-numa", f"node,nodeid={node},memdev=node{node}",
            "-numa", f"cpu,node-id={node},socket-id={node}"]
    return arguments


def _qemu_command(kernel: kernels.Kernel, options: argparse.Namespace,
                  run: Path) -> root.Command:
    command = [
        root.seen(qemu.binary()), "-nodefaults", "-display", "none",
        "-no-reboot", "-L", "/usr/share/seabios", "-L", "/usr/share/qemu",
        "-machine", "pc", *_cpus_and_memory(options),
        "-kernel", root.seen(kernel.bzimage if options.paging == 5 else kernel.directory / "image"),
        "-initrd", root.seen(_initramfs(kernel, options, run)),
        "-append", _command_line(options),
        "-serial", "file:console", "-device", "virtio-serial-pci"]
    if options.icount:
        command += ["-icount", "shift=0,sleep=off"]
    for port in ("stdout", "stderr", "status"):
        command += ["-chardev", f"file,id={port},path={port}",
                    "-device", f"virtserialport,chardev={port},name={port}"]
    for disk in (root.image(root.install(options.packages)), kernel.directory / "tree.img"):
        command += ["-drive", f"file={root.seen(disk)},format=raw,if=virtio,"
                    "readonly=on"]
    command = sharing.add_to(command, kernel, f"{MEMORY_MIB}M" if options.nodes == 1 else None)
    return root.inside(command, cwd=root.seen(run), mounts={
        "/src": CHECKOUT, "/mnt": options.share or run / "share"})


def _relay(path: Path, target: BinaryIO, done: threading.Event) -> None:
    """Follow a file that the emulator writes. Unlike a pipe it never drops data."""
    with open(path, "rb") as source:
        while True:
            last = done.wait(0.1)
            try:
                target.write(source.read())
                target.flush()
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), target.fileno())
            if last:
                return


def _emulate(command: root.Command, run: Path, timeout: float) -> bool:
    """Return whether the guest ended in time."""
    done = threading.Event()
    relays = []
    for name, target in (("stdout", sys.stdout), ("stderr", sys.stderr)):
        (run / name).touch()
        relays.append(threading.Thread(
            target=_relay, args=(run / name, target.buffer, done)))
        relays[-1].start()
    try:
        status = subprocess.run(command, stdin=subprocess.DEVNULL,
                                timeout=timeout).returncode
    except subprocess.TimeoutExpired:
        return False
    finally:
        done.set()
        for relay in relays:
            relay.join()
    if status:
        raise LabError(f"the emulator exited with status {status}")
    return True


def _status(run: Path, in_time: bool, options: argparse.Namespace) -> int:
    """The command's exit status, if the guest ended in good order."""
    text = (run / "console").read_text(errors="replace")
    status = (run / "status").read_text().strip()
    if not in_time:
        raise LabError(f"timed out after {options.timeout:g} seconds. "
                       f"The console:\n{text[-8000:]}", EXIT_TIMEOUT)
    console.check(text)
    if not status.isdigit():
        raise LabError(f"{status or 'the guest stopped without a status'}. "
                       f"The console:\n{text[-8000:]}")
    return int(status)


def boot(emulator: root.Command, run: Path, options: argparse.Namespace) -> int:
    """Run an @emulator that writes the files console, stdout, stderr and status in @run."""
    with console.kept(run / "console", options.console):
        return _status(run, _emulate(emulator, run, options.timeout), options)


def run_command(options: argparse.Namespace) -> int:
    # Refuse bad options before anything is built.
    _cpus_and_memory(options)
    root.install("base")
    kernel = kernels.find(options.kernel)
    if not kernel.has_module("virtio_blk"):
        raise LabError(f"Linux {kernel.release} cannot boot here without its module "
                       "virtio_blk. Debian drops the modules of an old backport.")
    with tempfile.TemporaryDirectory(dir=workspace("guests")) as name:
        run = Path(name)
        (run / "share").mkdir()
        return boot(_qemu_command(kernel, options, run), run, options)
