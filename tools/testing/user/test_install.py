# SPDX-License-Identifier: GPL-2.0
"""In a guest without the module: install it, use it, and remove it."""

import json
from pathlib import Path

from common import (AS_NOBODY, BUSY, CHECKOUT, SWITCH, background, compile_program, expect,
                    expect_whole, manual_commands, recorded_stacks, sh, wait_until)

MODULE = Path("/sys/module/lbr_callstack")


def follow(heading, block=0):
    """Do as the manual says. The guest has only root, so sudo has nothing to do."""
    return sh('sudo() { "$@"; }\n' + manual_commands("install", heading)[block])


def traces():
    return sh("""find /boot /etc /usr/bin /usr/lib/modules /usr/local /usr/src /usr/share/man/man1 \
                     /usr/share/doc /var/lib/dkms /var/lib/dpkg -maxdepth 4 -name '*lbr[-_]call*'
                 grep -ls lbr_callstack /proc/modules /lib/modules/*/modules.* || true
                 dkms status""")


def cause():
    return json.loads(sh("lbr-callstack status --json", status=1))["problems"][0]["cause"]


def main_job():
    assert cause() == "module_not_loaded"
    expect("DKMS module signing key", sh("modinfo -F signer lbr_callstack"))
    expect("chains: yes", follow("Turn it on"))
    for option in ("-g", "--call-graph lbr"):
        sh(f"perf record -q -F 499 {option} {compile_program()}")
        expect_whole(recorded_stacks(), BUSY)


def wait_until_idle():
    wait_until(lambda: (MODULE / "refcnt").read_text() == "0\n")


def test_from_packages():
    assert not traces()
    sh("dpkg --unpack /mnt/*.deb")
    assert cause() == "module_not_installed"
    sh("dpkg -i /mnt/*.deb")
    main_job()

    wait_until_idle()
    follow("Load it at boot")
    sh("rmmod lbr_callstack; xargs modprobe </etc/modules-load.d/lbr_callstack.conf")
    assert SWITCH.read_text() == "1\n"
    follow("Load it at boot", block=1)

    expect("came from a package", sh(f"make -C '{CHECKOUT}' install", status=2))
    sh("dpkg --purge lbr-callstack-dkms lbr-callstack")
    assert not traces(), traces()


def test_from_a_clone():
    assert not traces()
    sh("""chmod 755 . .. ../..
          git -c safe.directory='*' clone -q file:///mnt/repository.git 'a clone'
          rm -r 'a clone/tools/lab'""")
    make = "make -C 'a clone'"
    expect("needs root", sh(f"{AS_NOBODY} {make} install", status=2))
    expect("apt-get install linux-headers-",
           sh(f"unshare -m sh -c \"mount -t tmpfs none /usr/src; {make} install\"", status=2))
    assert not traces()

    sh(f"{make} install")
    # What a kernel upgrade does, short of compiling again.
    sh("dkms uninstall $(dkms status | cut -d, -f1); dkms autoinstall")
    main_job()

    with background("exec perf record -q --call-graph lbr sleep 1000"):
        wait_until(lambda: (MODULE / "refcnt").read_text() != "0\n")
        expect("in use", sh(f"{make} uninstall", status=2))
    wait_until_idle()

    sh("echo '#error broken' >>'a clone/arch/x86/events/intel/lbr_callstack/main.c'")
    expect("The installed module stays", sh(f"{make} install", status=2))
    expect("installed", sh("dkms status"))

    sh(f"{make} uninstall")
    assert not traces(), traces()
    expect("nothing was installed", sh(f"{make} install", status=2))
    assert not traces(), traces()
