# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot: Debian's, the debug one, or the user's.

Each is a directory with the files "release" and "image", and "tree", which
is laid over the root. "tree.img" is that tree as a disk.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from . import headers, releases, root
from .cache import LAB, LabError, part, step, workspace

# The series that the matrix runs with every CPU.
SERIES = ("6.1", "6.12", "7.3")
DEBIAN_NAME = re.compile(r"(\d+\.\d+|newest)(-cloud|-rt|)")
NAMES = "a series of Debian's (6.12, 6.12-cloud, 6.12-rt, newest), debug"
DEBUG_CONFIG = LAB / "debug.config"
KBUILD = "/kbuild"

# Only modules that a guest can use stay, uncompressed: depmod, which DKMS
# runs under emulation, reads them all.
KEPT_MODULES = """
    arch crypto lib virt net/9p drivers/virtio drivers/block/virtio_blk.ko*
    drivers/char/virtio_console.ko* fs/9p fs/netfs fs/fscache fs/erofs fs/fuse
    fs/overlayfs fs/ext4 fs/jbd2 fs/mbcache.ko* drivers/block/loop.ko*
    drivers/block/brd.ko* drivers/md/dm-mod.ko* drivers/md/dm-delay.ko*
    drivers/crypto/ccp
"""

UNPACK = """
    release=$1 kept=$2
    shift 2
    apt-get download "$@"
    mkdir -p "tree/usr/lib/modules/$release/kernel" tree/usr/src
    ln -s usr/lib tree/lib
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" |
            tar -C tree -x --keep-directory-symlink
    done
    rm *.deb tree/lib
    cd "tree/usr/lib/modules/$release"
    mv kernel all
    mkdir kernel
    (cd all; ls -d $kept 2>/dev/null | xargs -r cp -a --parents -t ../kernel)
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

    @property
    def bzimage(self) -> Path:
        """Slower to boot than "image", but only its entry code turns 5-level paging on."""
        return _bzimage(self.directory)

    def has_module(self, name: str) -> bool:
        """Whether it is built in, or can be loaded."""
        modules = self.directory / "tree/usr/lib/modules" / self.release
        return any(f"/{name}.ko" in path.read_text()
                   for path in (modules / "modules.builtin", modules / "modules.dep")
                   if path.exists())


def _bzimage(directory: Path) -> Path:
    """That of Debian's package. The image of a kernel that was built here is a bzImage."""
    return next((path for path in directory.rglob("vmlinuz*") if not path.is_symlink()),
                directory / "image")


def _offered() -> set[str]:
    root.update_package_lists()
    return set(root.output(["apt-cache", "pkgnames", "linux-"]).split())


def _newest_series() -> str:
    """Like a series' release, it is chosen once for each cache."""
    def build(directory: Path) -> None:
        (directory / "series").write_text(releases.newest_series(_offered()))

    return (part("newest", [root.SUITE], build) / "series").read_text()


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


def _debian(series: str, flavour: str) -> Kernel:
    def build(directory: Path) -> None:
        release = releases.choose(_offered(), series, flavour)
        step(f"unpacking Linux {release.uname}",
             root.script(UNPACK, release.uname, KEPT_MODULES, *release.packages,
                         cwd=root.seen(directory)))
        _extract_vmlinux(_bzimage(directory), directory)
        if not release.has_headers:
            headers.rebuild(release, directory)
        _finish(directory, release.uname)

    name = series + flavour
    directory = part(f"linux-{name}", [UNPACK, KEPT_MODULES], build)
    tree = directory / "tree"
    needed = [tree / "usr/src", *tree.glob("usr/lib/linux-kbuild*"),
              *tree.glob("usr/lib/modules")]
    release = (directory / "release").read_text()
    return Kernel(name, directory, f"/usr/lib/modules/{release}/build",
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
        raise LabError(f"--kernel: '{build}' is neither {NAMES}, "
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
    if debian := DEBIAN_NAME.fullmatch(name):
        series, flavour = debian.groups()
        return _debian(_newest_series() if series == "newest" else series, flavour)
    if name == "debug":
        return _built(name, _debug_build())
    return _built("custom", Path(name).resolve())
