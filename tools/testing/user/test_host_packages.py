# SPDX-License-Identifier: GPL-2.0
"""In a new Debian, from on-debian: build the packages there, and install them with real DKMS.

It is a chroot, so the module is built and never loaded.
"""

from pathlib import Path

from common import CHECKOUT, FRAME_POINTERS, compile_program, expect, sh

APT = "DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends"


def setup_module():
    sh(f"ischroot; {APT} install dkms linux-headers-amd64")


def expect_installed():
    expect(r"^lbr_callstack/[\d.]+, .*: installed\n$", sh("dkms status"))
    assert list(Path("/lib/modules").glob("*/updates/dkms/lbr_callstack.ko*"))
    expect("lbr_callstack_works", sh("lbr-callstack status --prometheus"))
    assert not sh("find /etc/systemd -type l -name lbr-callstack.service")


def expect_gone():
    assert not sh("dkms status; find /usr /var/lib/dkms -name '*lbr[-_]call*'")


def test_deb():
    sh(f"make -C '{CHECKOUT}' deb; {APT} install '{CHECKOUT}'/build/*.deb")
    expect_installed()

    # This release's perf and libraries.
    sh(f"{APT} install linux-perf python3-protobuf")
    sh(f"""perf record -q -g -e cpu-clock {compile_program('program', FRAME_POINTERS + ' -s')}
           lbr-callstack report -o cpu.svg -o cpu.pb.gz""")
    expect(r"<title>program\+0x1\w\w\w \(", Path("cpu.svg").read_text())
    sh(f"{APT} remove lbr-callstack lbr-callstack-dkms")
    expect_gone()


def test_rpm():
    # Debian's rpm does not know what dpkg has installed. Its "unshare" plugin fails in a chroot.
    sh(f"""{APT} install rpm file; make -C '{CHECKOUT}' rpm
           rpm --nodeps --noplugins -i '{CHECKOUT}'/build/*.rpm""")
    expect_installed()
    sh("rpm --noplugins -e lbr-callstack lbr-callstack-dkms")
    expect_gone()
