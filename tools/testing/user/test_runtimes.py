# SPDX-License-Identifier: GPL-2.0
"""'record' names the functions of each runtime, and harms none of them.

In the lab's root the chains are the stock kernel's, so only the sampled frame counts.
test_runtime_chains.py has the module's.
"""

import glob
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from common import (AS_NOBODY, CHECKOUT, expect, parse_folded, running, runtime_command, sh, share,
                    stand_in_module, unwrapped, wait_until)
from lbr_callstack import jvm, launcher, processes, runtimes

RECORD = "./lbr-callstack record -e cpu-clock -o out.folded"
MANUAL = " ".join((CHECKOUT / "Documentation/admin-guide/runtimes.rst").read_text().split())
FLAGS = (("python", "-X perf"),
         ("node", "--perf-basic-prof"),
         ("node", "--perf-basic-prof --interpreted-frames-native-stack"),
         ("java", "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"),
         ("erlang", "+JPperf map"),
         ("erlang", "+JPperf true"))
JCMD = "jcmd PID Compiler.perfmap"
CONTAINER = ("unshare --pid --mount --net --fork --mount-proc sh -c "
             "'mount --bind \"$0\" /opt; mount -t tmpfs none /tmp; exec \"$@\"'")


@pytest.fixture(autouse=True)
def stand_in(scratch_directory):
    stand_in_module()
    os.chmod(".", 0o777)


def heavy_share():
    return share(parse_folded(Path("out.folded").read_text()), "heavy")


def map_of(pid):
    return Path(f"/tmp/perf-{pid}.map").read_text()


@pytest.mark.parametrize("runtime, variable", (
    ("node", "NODE_OPTIONS"), ("java", "JAVA_TOOL_OPTIONS"), ("erlang", r"ERL_OTP\*_FLAGS")))
def test_a_started_runtime_is_named(runtime, variable):
    maps = glob.glob("/tmp/perf-*")
    text = unwrapped(sh(f"{RECORD} -- sh -c '{runtime_command(runtime, 1)}; true'"))
    assert heavy_share() > 0.2, text
    assert len(re.findall("was given", text)) == 1
    expect(f"{variable} was given", text)
    assert glob.glob("/tmp/perf-*") == maps and not glob.glob("*.log")


def test_a_started_python_writes_its_map():
    script = f"{runtime_command('python', 0.1)} & wait; cat /tmp/perf-$!.map"
    expect("py::heavy:", sh(f"{RECORD} -- sh -c '{script}'"))


def test_a_jvm_that_outlives_the_recording_is_named():
    job = subprocess.Popen(["sh", "-c", f"exec {RECORD} sh -c '{runtime_command('java', 999)}; :'"],
                           start_new_session=True)
    try:
        wait_until(Path("ready").exists)
        sh("sleep 1")
        job.terminate()
        assert job.wait(60) == 0 and heavy_share() > 0.2
    finally:
        os.killpg(job.pid, signal.SIGKILL)


def test_the_users_settings_are_kept():
    theirs = ("PYTHONPERFSUPPORT=0 COMPlus_PerfMapEnabled=0 ERL_FLAGS='+JPperf false' "
              "NODE_OPTIONS=--no-warnings JAVA_TOOL_OPTIONS=-XX:-DumpPerfMapAtExit")
    show = f"sh -c 'env >env; {runtime_command('python', 0.1)}'"
    sh(f"{theirs} {RECORD} {show}")
    seen = dict(line.split("=", 1) for line in Path("env").read_text().splitlines())
    assert seen["PYTHONPERFSUPPORT"] == "0"
    assert seen["JAVA_TOOL_OPTIONS"] == "-XX:-DumpPerfMapAtExit"
    assert seen["NODE_OPTIONS"] == f"{runtimes.NODE.value} --no-warnings"
    assert not [name for name in seen if name.startswith(("DOTNET", "ERL_OTP"))]

    expect("start it with -X perf", unwrapped(sh(f"{RECORD} --no-perf-maps {show}")))
    assert not re.search("PERF|_OPTIONS|DOTNET|ERL_", Path("env").read_text())


def test_a_node_that_would_log_to_its_output_is_not_asked():
    Path("node").write_text("#!/bin/sh\necho v24.0.0")
    Path("node").chmod(0o755)
    for mode, asked in ((0o777, True), (0o755, False)):
        os.chmod(".", mode)
        environment = runtimes.PerfMaps(True).environment(["./node"], launcher.user("nobody"))
        assert ("NODE_OPTIONS" in environment) == asked
    node = os.path.abspath("node")
    os.chdir("/proc")
    assert "NODE_OPTIONS" not in runtimes.PerfMaps(True).environment([node], None)


def test_only_the_logs_that_we_caused_are_deleted():
    maps = runtimes.PerfMaps(may_ask=True)
    maps.environment(["true"], None)
    noise = "v8-version,14,6\nnew,CodeRange,0x1000,0\n"
    logs = {4999001: noise, 4999002: f"{noise}profiler,begin,1000\n", 4999003: noise, 1: noise}
    for pid, text in logs.items():
        Path(f"isolate-0x10-{pid}-v8.log").write_text(text)
    maps.clean_up({4999001, 4999002, 1}, keep_maps=True)
    assert {int(name.split("-")[2]) for name in glob.glob("*.log")} == {4999002, 4999003, 1}


def test_a_running_node_gets_its_flag():
    with running(runtime_command("node", 999)) as pid:
        expect("start it with --perf-basic-prof", unwrapped(sh(f"{RECORD} -p {pid} -d 300ms")))


def test_a_running_jvm_of_another_user_in_a_container_is_named():
    java = runtime_command("java", 999)
    classes = re.search(r"-cp (\S+)", java)[1]
    with running(f"{CONTAINER} {classes} {AS_NOBODY} {java.replace(classes, '/opt')}",
                 newest=True) as pid:
        expect("JVM was asked", unwrapped(sh(f"{RECORD} -p {pid} -d 500ms")))
        assert not glob.glob(f"/proc/{pid}/root/tmp/.attach*")
    assert heavy_share() > 0.5 and not Path("output").read_text()


def test_the_request_has_no_more_rights_than_the_jvm():
    """The child reports its own status through a descriptor that it opened beforehand."""
    with running(f"unshare --mount --net {AS_NOBODY} sh -c 'touch ready; exec sleep 999'") as pid:
        with open("seen", "w") as seen:
            if not (child := os.fork()):
                try:
                    jvm.enter(processes.task(pid))
                    seen.write(Path("/proc/self/status").read_text())
                    seen.writelines(os.readlink(f"/proc/self/ns/{name}") for name in ("mnt", "net"))
                    seen.flush()
                finally:
                    os._exit(0)
        os.waitpid(child, 0)
        text = Path("seen").read_text()
        for line in (r"Uid:(\t65534){4}", r"Gid:(\t65534){4}", r"Groups:\s*\n", r"CapPrm:\t0+\n",
                     r"NoNewPrivs:\t1"):
            expect(line, text)
        assert all(os.readlink(f"/proc/{pid}/ns/{name}") in text for name in ("mnt", "net"))


@pytest.mark.parametrize("flags, reason", (
    ("-Xrs -XX:+DisableAttachMechanism", "no handler"),
    ("-XX:Flags=flags", "DisableAttachMechanism"),
    ("-XX:-UsePerfData -XX:+DisableAttachMechanism", "DisableAttachMechanism")))
def test_a_jvm_that_cannot_be_asked_gets_no_signal(flags, reason):
    Path("flags").write_text("+DisableAttachMechanism\n")
    with running(runtime_command("java", 999, flags)) as pid:
        text = unwrapped(sh(f"{RECORD} -p {pid} -d 200ms; kill -0 {pid}"))
    expect(f"{reason}.*jcmd {pid} Compiler.perfmap", text)
    assert not Path("output").read_text()


@pytest.mark.parametrize("runtime, flags", FLAGS)
def test_a_flag_of_the_manual(runtime, flags):
    assert "heavy" in map_of(int(sh(f"{runtime_command(runtime, 0.1, flags)} & wait; echo $!")))


@pytest.mark.parametrize("runtime, flags", (
    ("java", "-XX:-Inline"), ("node", "--no-turbo-inlining --no-maglev-inlining")))
def test_a_flag_against_inlining(runtime, flags):
    assert f"``{flags}``" in MANUAL
    expect("has inlined", unwrapped(sh(f"{RECORD} -- {runtime_command(runtime, 0.5, flags)}")))
    assert share(parse_folded(Path("out.folded").read_text()), "heavy", among="heavy|light") > 0.7


def test_jcmd():
    with running(runtime_command("java", 999)) as pid:
        sh(JCMD.replace("PID", str(pid)))
        assert "heavy" in map_of(pid)


def test_the_manual_has_no_other_flags():
    table = MANUAL.partition("For their names")[2].partition("The tests run")[0]
    assert set(re.findall("``(.*?)``", table)) - {"--enable", "Interpreter"} == {
        JCMD, "DOTNET_PerfMapEnabled=3", *(flags for _, flags in FLAGS)}
    for runtime in runtimes.RUNTIMES:
        assert f"``{runtime.value}``" in MANUAL and f"``{runtime.variables[-1]}``" in MANUAL
