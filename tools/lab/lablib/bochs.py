# SPDX-License-Identifier: GPL-2.0
"""Run a command in Debian's Bochs, unchanged. Unlike QEMU it has CET, but it has no PMU.

Bochs has no virtio either, so the guest is only an initramfs on a CD: busybox, the module,
and a copy of the shared directory with the libraries that its programs need.
"""

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path

from . import guest, kernels, module, root
from .cache import LAB, part, step, workspace

PACKAGES = "bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage"

# Unpacked and not installed, since any change to a root means packing it into a new disk.
UNPACK = f"""
    mkdir -p debs/partial
    apt-get install -y --download-only -o Dir::Cache::archives="$PWD/debs" {PACKAGES}
    for package in debs/*.deb; do dpkg-deb -x "$package" .; done
    rm -r debs
"""

# With the thunks against ITS, Debian's 6.12 warns of a W^X violation when it loads any module.
KERNEL_ARGUMENTS = [*guest.KERNEL_ARGUMENTS, "nohpet", "indirect_target_selection=off"]

CONFIGURATION = """
    cpu: model=tigerlake, count=2, ips=200000000, reset_on_triple_fault=0, ignore_bad_msrs=1
    memory: guest=512, host=512
    romimage: file=/bochs/usr/share/bochs/BIOS-bochs-latest, options=fastboot
    vgaromimage: file=/bochs/usr/share/vgabios/vgabios.bin
    ata0-master: type=cdrom, path=cd.iso, status=inserted
    boot: cdrom
    display_library: term
    clock: sync=none
    sound: driver=dummy
    com1: enabled=1, mode=file, dev=console
    com2: enabled=1, mode=file, dev=stdout
    com3: enabled=1, mode=file, dev=status
    log: log
    panic: action=fatal
    error: action=ignore
    info: action=ignore
"""

# Bochs exits with 1 also when the guest asks it to end, so only the guest's status counts.
BOOT = """
    export PATH=$PATH:/bochs/usr/bin LD_LIBRARY_PATH=/bochs/usr/lib/x86_64-linux-gnu
    export LTDL_LIBRARY_PATH=$LD_LIBRARY_PATH/bochs/plugins TERM=vt100
    mkdir files/bin
    cp /usr/bin/busybox files/bin
    ldd files/mnt/* 2>/dev/null | grep -o '\\s/[^ ]*' | sort -u | xargs -r cp --parents -t files
    (cd files; find . | cpio --quiet -o -H newc) >cd/initrd
    cp /bochs/usr/lib/ISOLINUX/isolinux.bin /bochs/usr/lib/syslinux/modules/bios/ldlinux.c32 cd
    genisoimage -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \\
        -o cd.iso cd
    bochs-bin -q -f bochsrc >screen 2>&1 || [ -s console ] || { tail screen log >&2; exit 1; }
"""


def _unpacked() -> Path:
    def build(directory: Path) -> None:
        root.update_package_lists()
        step("fetching Bochs", root.script(UNPACK, cwd=root.seen(directory)))

    return part("bochs", [UNPACK], build)


def _lay_out(kernel: kernels.Kernel, options: argparse.Namespace, run: Path) -> None:
    files = run / "files"
    shutil.copytree(options.share, files / "mnt")
    modules = files / "lib/modules" / kernel.release
    modules.mkdir(parents=True)
    shutil.copy(next(module.layer(kernel).rglob("lbr_callstack.ko")), modules)
    (modules / "modules.dep").write_text("lbr_callstack.ko:\n")
    shutil.copy(LAB / "guest/bochs-init", files / "init")
    (files / "command").write_text(f"exec {shlex.join(options.command)}\n")

    (run / "cd").mkdir()
    shutil.copy(kernel.bzimage, run / "cd/linux")
    (run / "cd/isolinux.cfg").write_text(
        f"default linux initrd=initrd {' '.join(KERNEL_ARGUMENTS)}\n")
    (run / "bochsrc").write_text(CONFIGURATION)
    (run / "status").touch()


def run_command(options: argparse.Namespace) -> int:
    root.install("base")
    kernel = kernels.find(options.kernel)
    with tempfile.TemporaryDirectory(dir=workspace("guests")) as name:
        run = Path(name)
        _lay_out(kernel, options, run)
        command = root.script(BOOT, mounts={"/bochs": _unpacked()}, cwd=root.seen(run))
        return guest.boot(command, run, options)
