# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'make deb' and 'make rpm', and what their packages hold."""

import functools
import re
from pathlib import Path

from common import (AS_NOBODY, CHECKOUT, FRAME_POINTERS, NEW_ENOUGH, TOO_OLD, compile_program,
                    expect, mount_sysfs, sh)

BUILD = "'/tmp/a checkout'/build"


@functools.cache
def build():
    sh(f"""mkdir '/tmp/a checkout'
           tar -C '{CHECKOUT}' -c --exclude=./build --exclude=.git . | tar -C '/tmp/a checkout' -x
           cd '/tmp/a checkout'
           touch arch/left-over.o
           make deb rpm""")


def unpack():
    build()
    sh(f"for package in {BUILD}/*.deb; do dpkg-deb -x \"$package\" .; done")


def test_lintian_is_silent():
    build()
    text = sh(f"lintian --allow-root --pedantic --display-info {BUILD}/*.deb")
    assert not re.search(r"^[EWIP]: ", text, re.MULTILINE), text


def test_versions_agree():
    unpack()
    header = next(CHECKOUT.glob("arch/**/version.h")).read_text()
    version = re.search(r'LBR_CS_VERSION\s+"(.*)"', header)[1]
    assert sh("usr/bin/lbr-callstack --version") == f"lbr-callstack {version}\n"
    expect(f'VERSION="{version}"', sh(f"cat usr/src/lbr_callstack-{version}/dkms.conf"))


def expect_it_draws(command):
    """The picture and the names need all of the command's parts."""
    mount_sysfs()
    sh(f"""perf record -q -N --no-bpf-event -g -e cpu-clock \
               {compile_program('program', FRAME_POINTERS)} 5
           '{command}' report""")
    expect(r"<title>mix \(", Path("cpu.svg").read_text())


def test_the_packaged_command_works():
    unpack()
    expect_it_draws("usr/bin/lbr-callstack")
    expect(r"Depends:.* libdw1", sh(f"dpkg-deb --info {BUILD}/lbr-callstack_*.deb"))


def test_the_command_alone_installs_without_root():
    prefix = Path("/tmp/a home/.local")
    sh(f"install -d -o 65534 '{prefix.parent}'")
    make = f"{AS_NOBODY} make -s -C '{CHECKOUT}'"
    expect("cannot write to /usr/local", sh(f"{make} install-command", status=2))
    expect("absolute", sh(f"{make} install-command PREFIX=here", status=2))
    expect("nothing was changed.*\n.*\n.*libdw-dev",
           sh(f"CC=false {make} install-command PREFIX='{prefix}'", status=2))
    assert not prefix.exists()

    sh(f"CFLAGS=-O0 {make} install-command PREFIX='{prefix}'")
    expect_it_draws(prefix / "bin/lbr-callstack")
    sh(f"{make} uninstall-command PREFIX='{prefix}'")
    assert not sh(f"find '{prefix}' ! -type d")


def test_only_the_module_source_is_shipped():
    unpack()
    [source] = Path("usr/src").iterdir()
    assert {path.name for path in source.iterdir()} - {"include"} == {
        "Kconfig", "Makefile", "arch", "dkms.conf"}
    assert not sh("find . -name '*.o' -o -name '*.pyc'")
    for path in CHECKOUT.glob("arch/**/*.[chS]"):
        generated = path.match("*.mod.c") or path.name == "features.h"
        assert generated or (source / path.relative_to(CHECKOUT)).exists()


def test_rpms_hold_the_same():
    unpack()
    sh(f"""mkdir rpm
           for package in {BUILD}/*.rpm; do rpm2cpio "$package" | cpio -id -D rpm; done
           diff -r --no-dereference -x doc -x man -x licenses -x lintian \
               -x "lbr-callstack-[rw]*" usr rpm/usr""")
    text = sh(f"rpm --dbpath \"$PWD/db\" -qp --requires --scripts {BUILD}/*dkms*.rpm")
    expect(r"(?ms)^dkms$.*dkms remove lbr_callstack/\d.*dkms install lbr_callstack/\d", text)


def test_the_unit_is_valid_and_off():
    unpack()
    Path("unit.service").write_text(Path("usr/lib/systemd/system/lbr-callstack.service").read_text()
                                    .replace('"/usr/bin/', f'"{Path.cwd()}/usr/bin/'))
    assert not sh("systemd-analyze verify --man=no ./unit.service")
    script = sh(f"dpkg-deb --info {BUILD}/lbr-callstack_*.deb postinst")
    expect("(?s)debian-installed.*was-enabled.*helper enable", script)


def test_dkms_skips_old_kernels():
    """Real DKMS and dkms.conf, with a Makefile that only says that it was run."""
    unpack()
    [source] = Path("usr/src").iterdir()
    (source / "Makefile").write_text(f"modules:\n\ttouch {Path.cwd()}/built; false\n")
    sh("mkdir -p headers/include tree modules")
    dkms = ("dkms {} --dkmstree $PWD/tree --sourcetree $PWD/usr/src --installtree $PWD/modules "
            "--kernelsourcedir $PWD/headers")
    module = source.name.replace("-", "/")
    sh(dkms.format(f"add {module}"))
    for release in TOO_OLD:
        text = sh(dkms.format(f"autoinstall -k {release}"))
        assert re.findall("^lbr_callstack: .*", text, re.MULTILINE) == [
            f"lbr_callstack: skipping Linux {release}: it needs Linux 6.1, or RHEL 9.3."], text
    assert not Path("built").exists()
    for release in NEW_ENOUGH:
        assert "skipping" not in sh(dkms.format(f"build {module} -k {release}"), status=10)
        Path("built").unlink()


def test_man_page():
    unpack()
    expect("(?s)^LBR-CALLSTACK.*--json.*SECURE BOOT",
           sh("man --warnings -l usr/share/man/man1/lbr-callstack.1.gz"))
