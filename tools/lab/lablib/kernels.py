# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot: Debian's, the debug one, or the user's.

Each is a directory with the files "release" and "image", and "tree", which
is laid over the root. "tree.img" is that tree as a disk.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from . import root
from .cache import LAB, LabError, part, step, workspace

SERIES = ("6.1", "6.12", "7.3")
DEBUG_CONFIG = LAB / "debug.config"
KBUILD = "/kbuild"

# Only modules that a guest can use stay, uncompressed: depmod, which DKMS
# runs under emulation, reads them all.
KEPT_MODULES = """
    arch crypto lib virt net/9p drivers/virtio drivers/block/virtio_blk.ko*
    drivers/char/virtio_console.ko* fs/9p fs/netfs fs/fscache fs/erofs fs/fuse
    fs/overlayfs
"""

UNPACK = """
    release=$1 kept=$2
    shift 2
    apt-get download "$@"
    mkdir -p tree/usr/lib tree/usr/src
    ln -s usr/lib tree/lib
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" |
            tar -C tree -x --keep-directory-symlink
    done
    rm *.deb tree/lib
    cd "tree/usr/lib/modules/$release"
    mv kernel all
    mkdir kernel
    (cd all; cp -a --parents $(ls -d $kept 2>/dev/null) ../kernel)
    rm -r all
    find kernel -name '*.xz' -exec unxz {} +
"""

FETCH_SOURCE = """
    apt-get download linux-source-6.12
    dpkg-deb --fsys-tarfile *.deb |
        tar -xO ./usr/src/linux-source-6.12.tar.xz | xz -dT0 | tar -x
    mv linux-source-6.12 source
    rm *.deb
"""

# O= is always KBUILD, so that a copy of the result builds on incrementally.
BUILD_DEBUG = f"""
    build() {{ make -C "$source" O={KBUILD} {root.JOBS} "$@"; }}
    source=$1
    build tinyconfig
    KCONFIG_CONFIG={KBUILD}/.config \
        "$source/scripts/kconfig/merge_config.sh" -m {KBUILD}/.config "$2"
    build olddefconfig
    if grep ^CONFIG "$2" | grep -vxFf {KBUILD}/.config; then
        echo "these options did not take effect"
        exit 1
    fi
    build bzImage modules_prepare
    cp {KBUILD}/vmlinux.symvers {KBUILD}/Module.symvers
"""


@dataclass(frozen=True)
class Kernel:
    name: str
    directory: Path
    headers: str
    # What the root needs bound in, to build a module against the headers.
    mounts: root.Mounts

    @property
    def release(self) -> str:
        return (self.directory / "release").read_text().strip()


def _packages(series: str) -> tuple[str, list[str]]:
    """The newest release of a series, and the packages that make it up."""
    known = set(root.output(["apt-cache", "pkgnames", "linux-"]).split())
    image = re.compile(rf"linux-image-({re.escape(series)}\.\d+"
                       r"(?:\+deb[\d.]+|-\d+))-amd64")
    abis = [found[1] for found in map(image.fullmatch, known) if found]
    if not abis:
        raise LabError(f"Debian no longer has a {series} kernel")
    abi = max(abis, key=lambda abi: [*map(int, re.findall(r"\d+", abi))])
    wanted = {f"linux-{piece}-{abi}-amd64"
              for piece in ("image", "binary", "modules", "base", "headers")}
    wanted |= {f"linux-headers-{abi}-common", f"linux-kbuild-{abi}",
               f"linux-kbuild-{series}"}
    # Only the perf that comes with 7.3 asks for deferred unwinding.
    perf = ["linux-perf/trixie-backports"] if series == "7.3" else []
    return f"{abi}-amd64", sorted(wanted & known) + perf


def _extract_vmlinux(bzimage: Path, directory: Path) -> None:
    """Booting the ELF file by PVH saves decompressing it under emulation."""
    data = bzimage.read_bytes()
    offset, length = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1f1] + 1) * 512 + offset
    (directory / "payload").write_bytes(data[start:start + length - 4])
    step("decompressing the kernel",
         root.script("zstd -d <payload >image; rm payload",
                     cwd=root.seen(directory)))


def _finish(directory: Path, release: str) -> None:
    (directory / "release").write_text(release)
    (directory / "tree/usr/lib/modules" / release).mkdir(parents=True,
                                                         exist_ok=True)
    step(f"indexing the modules of {release}",
         root.inside(["depmod", "-b", root.seen(directory / "tree/usr"),
                      release]))
    root.pack(release, directory / "tree", directory / "tree.img")


def _debian(series: str) -> Kernel:
    def build(directory: Path) -> None:
        root.update_package_lists()
        release, packages = _packages(series)
        step(f"unpacking Linux {release}",
             root.script(UNPACK, release, KEPT_MODULES, *packages,
                         cwd=root.seen(directory)))
        bzimage = next(path for path in directory.rglob("vmlinuz*")
                       if not path.is_symlink())
        _extract_vmlinux(bzimage, directory)
        _finish(directory, release)

    directory = part(f"linux-{series}", [UNPACK, KEPT_MODULES], build)
    tree = directory / "tree"
    needed = [tree / "usr/src", *tree.glob("usr/lib/linux-kbuild*"),
              *tree.glob("usr/lib/modules")]
    release = (directory / "release").read_text()
    return Kernel(series, directory, f"/usr/lib/modules/{release}/build",
                  {f"/{path.relative_to(tree)}": path for path in needed})


def source() -> Path:
    """Linux 6.12, for the debug kernel, checkpatch and kselftest headers."""
    def fetch(directory: Path) -> None:
        root.update_package_lists()
        step("fetching Linux's source",
             root.script(FETCH_SOURCE, cwd=root.seen(directory)))

    return part("linux-source", [FETCH_SOURCE], fetch) / "source"


def _debug_build() -> Path:
    def build(directory: Path) -> None:
        work = workspace("debug")
        step("compiling the debug kernel",
             root.script(BUILD_DEBUG, root.seen(source()), "/debug/"
                         + DEBUG_CONFIG.name,
                         mounts={KBUILD: work, "/debug": LAB}, cwd=KBUILD))
        work.rename(directory / "build")

    options = re.findall("^.*CONFIG_.*$", DEBUG_CONFIG.read_text(),
                         re.MULTILINE)
    return part("debug", [BUILD_DEBUG.replace(root.JOBS, ""), *options],
                build) / "build"


def _built(name: str, build: Path) -> Kernel:
    """A kernel that was compiled in the directory @build."""
    # Not by PVH, whose entry code crashes under KASAN.
    bzimage = build / "arch/x86/boot/bzImage"
    if not bzimage.is_file():
        raise LabError(f"--kernel: '{build}' is neither {', '.join(SERIES)}, debug, "
                       "nor a directory with an arch/x86/boot/bzImage")
    release = (build / "include/config/kernel.release").read_text().strip()
    mounts = {KBUILD: build}
    if (build / "source").is_dir():
        sources = (build / "source").resolve()
        mounts[str(sources)] = sources

    def install(directory: Path) -> None:
        step(f"installing Linux {release}", root.script(
            f"""modules=tree/usr/lib/modules/$1
            mkdir -p "$modules/kernel" tree/boot
            cp {KBUILD}/arch/x86/boot/bzImage image
            cp {KBUILD}/.config "tree/boot/config-$1"
            cp {KBUILD}/modules.builtin* "$modules"
            touch "$modules/modules.order"
            rsync -rm --include='*/' --include='*.ko' --exclude='*' \
                {KBUILD}/ "$modules/kernel"
            """, release, mounts=mounts, cwd=root.seen(directory)))
        _finish(directory, release)

    stamps = [f"{path}:{path.stat().st_mtime_ns}"
              for path in (bzimage, *sorted(build.rglob("*.ko")))]
    return Kernel(name, part("linux-built", stamps, install), KBUILD, mounts)


def find(name: str) -> Kernel:
    if name in SERIES:
        return _debian(name)
    if name == "debug":
        return _built(name, _debug_build())
    return _built("custom", Path(name).resolve())
