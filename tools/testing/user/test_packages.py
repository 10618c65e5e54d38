# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: 'make deb', and what its packages hold."""

import functools
import re

from common import CHECKOUT, expect, sh

BUILD = "'/tmp/a checkout'/build"


@functools.cache
def build():
    sh(f"""mkdir '/tmp/a checkout'
           tar -C '{CHECKOUT}' -c --exclude=./build --exclude=.git . | tar -C '/tmp/a checkout' -x
           cd '/tmp/a checkout'
           touch arch/left-over.o
           make deb""")


def unpack():
    build()
    sh(f"for package in {BUILD}/*.deb; do dpkg-deb -x \"$package\" .; done")


def test_lintian_is_silent():
    build()
    text = sh(f"lintian --allow-root --pedantic --display-info {BUILD}/*.deb")
    assert not re.search(r"^[EWIP]: ", text, re.MULTILINE), text


def test_versions_agree():
    unpack()
    header = (CHECKOUT / "arch/x86/events/intel/lbr_callstack/version.h").read_text()
    version = re.search(r'LBR_CS_VERSION\s+"(.*)"', header)[1]
    assert sh("usr/bin/lbr-callstack --version") == f"lbr-callstack {version}\n"
    expect(f'VERSION="{version}"', sh(f"cat usr/src/lbr_callstack-{version}/dkms.conf"))


def test_only_the_module_source_is_shipped():
    unpack()
    assert sh("ls usr/src/*").split() == ["Kconfig", "Makefile", "arch", "dkms.conf", "include"]
    assert not sh("find . -name '*.o'")


def test_man_page():
    unpack()
    expect("(?s)^LBR-CALLSTACK.*--json.*SECURE BOOT",
           sh("man --warnings -l usr/share/man/man1/lbr-callstack.1.gz"))
