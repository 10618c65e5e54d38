# SPDX-License-Identifier: GPL-2.0
"""The checkout's modules, built for one kernel, as a layer over the root."""

import shutil
from pathlib import Path

from . import command, root
from .cache import CHECKOUT, key, part, step, workspace
from .kernels import Kernel

TEST_MODULES = "tools/testing/selftests/lbr_callstack/test_modules"
SOURCES = ("Makefile", "Kconfig", "arch", "include", TEST_MODULES)
SOURCE_SUFFIXES = ("", ".c", ".h", ".S", ".sh")
GENERATED = (".*", "*.mod.c", "features.h")

BUILD = f"""
    headers=$1 release=$2 layer=$3 kernel=$4
    export MAKEFLAGS="KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES="
    find . -name '*.ko' -delete
    make {root.JOBS} KERNELDIR="$headers" CONFIG_LBR_CALLSTACK_KUNIT_TEST=m modules
    if [ -d {TEST_MODULES} ]; then
        make {root.JOBS} -C "$headers" M="$PWD/{TEST_MODULES}" modules
    fi

    modules=usr/lib/modules/$release
    mkdir -p "/tmp/$modules/updates" "$layer/$modules"
    cp -a "$kernel/$modules/." "/tmp/$modules"
    find . -name '*.ko' -exec cp -t "/tmp/$modules/updates" {{}} +
    strip --strip-debug "/tmp/$modules"/updates/*
    depmod -b /tmp/usr "$release"
    cp -r "/tmp/$modules"/modules.* "/tmp/$modules/updates" "$layer/$modules"
"""


def _sources(top: Path) -> list[Path]:
    found = (path for name in SOURCES
             for path in (top / name, *(top / name).rglob("*")))
    return sorted(path for path in found
                  if path.is_file() and path.suffix in SOURCE_SUFFIXES
                  and not any(map(path.match, GENERATED)))


def _copy_changed(sources: list[Path], work: Path) -> None:
    for copy in _sources(work):
        if CHECKOUT / copy.relative_to(work) not in sources:
            copy.unlink()
    for source in sources:
        copy = work / source.relative_to(CHECKOUT)
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)


def layer(kernel: Kernel) -> Path:
    sources = _sources(CHECKOUT)
    command.build()

    def build(directory: Path) -> None:
        work = workspace(f"module-{kernel.directory.name}-"
                         + key([str(CHECKOUT)]))
        _copy_changed(sources, work)
        step(f"compiling the module for {kernel.name}",
             root.script(BUILD, kernel.headers, kernel.release,
                         root.seen(directory),
                         root.seen(kernel.directory / "tree"),
                         mounts=kernel.mounts, cwd=root.seen(work)))

    return part(f"module-{kernel.name}",
                [kernel.directory.name, BUILD, *sources], build)
