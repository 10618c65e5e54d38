# SPDX-License-Identifier: GPL-2.0
"""Rebuild the headers of a kernel of which Debian still has the image and the source."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import root
from .cache import step
from .releases import Release

# Since Linux 7.0 the configuration is in a package that is dropped with the headers. The
# options on make's command line only spare it tools that a module does not need.
PREPARE = f"""
    release=$1 flavour=$2 top=$PWD
    version=$(apt-cache show "linux-image-$release" "linux-binary-$release" |
        sed -n 's/^Built-Using: linux (= \\(.*\\))$/\\1/p' | head -n 1)
    : "${{version:?Debian does not say which source $release was built from}}"
    cd /tmp
    mkdir -p lists/partial
    sed -n '/backports/s/^deb /deb-src /p' /etc/apt/sources.list.d/kernels.list >sources.list
    set -- -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache=/tmp
    apt-get "$@" update
    apt-get "$@" source --only-source "linux=$version"
    cd linux-*/
    cp "$top/tree/boot/config-$release" .config ||
        (cd debian/config; cat config $(ls kernelarch-x86/config) amd64/config \
            ${{flavour:+config.${{flavour#-}}}}) >.config
    make olddefconfig
    make {root.JOBS} KERNELRELEASE="$release" CONFIG_DEBUG_INFO_BTF= CONFIG_GENDWARFKSYMS= \
        CONFIG_RUST= modules_prepare

    headers=usr/src/linux-headers-$release
    mkdir -p "$top/tree/$headers"
    cp -a --parents .config Makefile include scripts arch/x86/Makefile* arch/x86/include \
        tools/objtool/objtool "$top/tree/$headers"
    ln -sfn "/$headers" "$top/tree/usr/lib/modules/$release/build"
"""

ELF_SECTIONS = struct.Struct("<40xQ12xHH")
ELF_SECTION = struct.Struct("<I12xQQQ24x")
# The symbol, its name and its namespace, each relative to the field itself.
KERNEL_SYMBOL = struct.Struct("<iii")
CRC = struct.Struct("<I")


class Section(NamedTuple):
    address: int
    data: bytes

    def string(self, address: int) -> str:
        start = address - self.address
        return self.data[start:self.data.index(0, start)].decode()


def _sections(elf: bytes) -> dict[str, Section]:
    table, count, names = ELF_SECTIONS.unpack_from(elf)
    headers = ELF_SECTION.iter_unpack(elf[table:table + count * ELF_SECTION.size])
    sections = [(name, Section(address, elf[offset:offset + size]))
                for name, address, offset, size in headers]
    return {sections[names][1].string(name): section for name, section in sections}


def _exports(vmlinux: Path) -> Iterator[str]:
    """The lines of Module.symvers."""
    sections = _sections(vmlinux.read_bytes())
    strings = sections["__ksymtab_strings"]
    # Since Linux 7.1 there is one table.
    for suffix in filter(lambda suffix: f"__ksymtab{suffix}" in sections, ("", "_gpl")):
        table = sections[f"__ksymtab{suffix}"]
        crcs = sections.get(f"__kcrctab{suffix}")
        for index, (_, name, namespace) in enumerate(KERNEL_SYMBOL.iter_unpack(table.data)):
            entry = table.address + index * KERNEL_SYMBOL.size
            crc = CRC.unpack_from(crcs.data, index * CRC.size)[0] if crcs else 0
            yield (f"{crc:#010x}\t{strings.string(entry + 4 + name)}\tvmlinux\t"
                   f"EXPORT_SYMBOL{suffix.upper()}\t{strings.string(entry + 8 + namespace)}\n")


def rebuild(release: Release, directory: Path) -> None:
    """Add them to the "tree" in @directory, whose "image" is the kernel as an ELF file."""
    step(f"rebuilding the headers of {release.uname}",
         root.script(PREPARE, release.uname, release.flavour, cwd=root.seen(directory)))
    headers = directory / f"tree/usr/src/linux-headers-{release.uname}"
    (headers / "Module.symvers").write_text("".join(_exports(directory / "image")))
