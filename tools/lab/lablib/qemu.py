# SPDX-License-Identifier: GPL-2.0
"""Debian's QEMU, with the PMU and LBR model patched in."""

from pathlib import Path

from . import root
from .cache import LAB, part, step, workspace

MODEL = LAB / "qemu"
CONFIGURE = """
    --target-list=x86_64-softmmu --without-default-features
    --without-default-devices --with-devices-x86_64=lab --enable-tcg
    --enable-virtfs --enable-attr --enable-vhost-user --disable-install-blobs
    --disable-download --disable-debug-info --disable-qom-cast-debug
    --disable-stack-protector --disable-werror
""".split()

# The patches apply to a hard-linked copy of the source, and rsync then
# touches only the files that differ, so that a change rebuilds little.
PATCH = """
    rm -rf patched
    cp -al "$1" patched
    cat /model/*.patch | patch -d patched -p1 --no-backup-if-mismatch
    cp /model/devices.mak patched/configs/devices/x86_64-softmmu/lab.mak
    cp -r /model/lab-pmu patched/target/i386/
    rsync -rlpc patched/ source/
    rm -rf patched
"""

COMPILE = f"""
    result=$1
    shift
    mkdir -p build
    cd build
    if [ "$(cat configured)" != "$*" ]; then
        ../source/configure "$@"
        echo "$*" >configured
    fi
    ninja {root.JOBS} qemu-system-x86_64
    cp qemu-system-x86_64 "$result"
"""


def _fetch(directory: Path) -> None:
    root.update_package_lists()
    step("fetching QEMU's source",
         root.script("apt-get source qemu; mv qemu-10.0*/ source; rm qemu_*",
                     cwd=root.seen(directory)))


def binary() -> Path:
    source = part("qemu-source", [root.SUITE], _fetch) / "source"

    def build(directory: Path) -> None:
        work = root.seen(workspace("qemu"))
        step("patching QEMU", root.script(PATCH, root.seen(source), cwd=work,
                                          mounts={"/model": MODEL}))
        step("compiling QEMU", root.script(COMPILE, root.seen(directory),
                                           *CONFIGURE, cwd=work))

    files = sorted(path for path in MODEL.rglob("*") if path.is_file())
    return part("qemu", [*CONFIGURE, *files], build) / "qemu-system-x86_64"
