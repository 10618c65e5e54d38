# SPDX-License-Identifier: GPL-2.0
"""In a guest: the fleet's page, followed under a systemd in a namespace of its own."""

import re
from pathlib import Path

from common import (CHECKOUT, SWITCH, background, compile_program, expect, manual_commands, sh,
                    wait_until)
from lbr_callstack import programs

PROFILES = Path("/var/lib/lbr-callstack")


def inside(script, status=0):
    Path("/tmp/script").write_text(f'sudo() {{ "$@"; }}\n{script}')
    return sh("nsenter --target $(pgrep -ox systemd) --all bash -e /tmp/script", status)


def test_the_unit():
    assert Path("/etc/lab").is_dir(), "this takes the machine's systemd apart"
    SWITCH.write_text("0")
    sh(f"""cd '{CHECKOUT}'; . tools/packaging/common.sh
           install_command '' /usr/local '{programs.reader().parent}'
           rm -rf /{{etc,usr/lib}}/systemd/system/*.wants
           mkdir -p /sys/fs/cgroup/machine /tmp/sent
           cp {compile_program()} /usr/local/bin""")
    Path("/etc/default/lbr-callstack").write_text(
        "INTERVAL=60\nKEEP=2\nCOMMAND='cp \"$1\" /tmp/sent'\n")
    boot = ("echo 0 >/sys/fs/cgroup/machine/cgroup.procs; container=lab exec "
            "unshare --pid --cgroup --fork --mount-proc sh -c 'umount /sys/fs/cgroup; "
            "mount -t cgroup2 none /sys/fs/cgroup; exec /lib/systemd/systemd --unit=basic.target'")
    with background(boot):
        wait_until(lambda: sh("ls /proc/$(pgrep -ox systemd)/root/run/systemd/private || true")
                   .startswith("/proc"))
        expect("disabled", inside("systemctl is-enabled lbr-callstack", status=1))
        inside("systemd-run --no-block --unit=web --nice=19 program 1000000")
        inside(manual_commands("fleet", "A profile each minute")[0])
        for count in (1, 2):
            wait_until(lambda: len(list(Path("/tmp/sent").iterdir())) >= count, seconds=900)
        assert SWITCH.read_text() == "1\n"
        inside("mkdir -p /var/lib/prometheus/node-exporter\n"
               + manual_commands("fleet", "Counters")[0])
        inside("systemctl stop lbr-callstack; ! systemctl is-failed lbr-callstack")

    assert SWITCH.read_text() == "0\n"
    assert len(list(PROFILES.iterdir())) == 2 < len(list(Path("/tmp/sent").iterdir()))
    expect("\nlbr_callstack_works 1\n",
           Path("/var/lib/prometheus/node-exporter/lbr_callstack.prom").read_text())
    text = sh('sudo() { "$@"; }\n' + manual_commands("fleet", "What a profile holds")[0])
    expect(r"(?s)cgroup:.*/web.service\n.*comm:.* program\n", text)
    text = sh("go tool pprof -top -cum -tagfocus=cgroup=web.service -focus=mix /tmp/sent/*")
    shares = {name: float(share) for share, name in re.findall(r"([\d.]+)% +(\w+)$", text, re.M)}
    assert shares["_start"] >= 0.9 * shares["mix"] > 0, text
