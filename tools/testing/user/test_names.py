# SPDX-License-Identifier: GPL-2.0
"""In the lab's root: frames get the right names, whatever becomes of the programs' files.

No module is loaded, so the programs have frame pointers.
"""

import os
import random
import re
import signal
import struct
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from common import AS_NOBODY, background, expect, mount_sysfs, pprof, sh, share, wait_until
from lbr_callstack import pprof as pprof_format
from lbr_callstack import reader
from lbr_callstack.profile import OFF_CPU
from naming import (BASE, NO_BUILD_ID, QUIET, SOURCES, build_id, built, file_offsets, folded,
                    names_at, profile_of, read, recording, release, runtime, sampled_in,
                    wrap_worker)
from recordings import Recording

BOTH_KINDS = pytest.mark.parametrize("flags", ("", NO_BUILD_ID), ids=("build_id", "none"))
WRITE_MAP = "echo $CODE compiled method >$MAP"


@pytest.fixture(autouse=True)
def no_servers_or_caches(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    yield
    sh("rm -f /tmp/perf-*.map")


def line_of(source, mark):
    return next(number for number, line in enumerate((SOURCES / source).read_text().split("\n"), 1)
                if line.endswith(mark))


RUSTC = "rustc -g -O -C force-frame-pointers"


@pytest.mark.parametrize("command, source, caller, guilty", (
    ("g++ -O2 -g", "orders.cc", "store::Order::settle", r"store::guilty_digest<long unsigned int>"),
    ("clang++ -O2 -g -gz", "orders.cc", "store::Order::settle",
     r"store::guilty_digest<unsigned long>"),
    (RUSTC, "orders.rs", "orders::main::{{closure}}", "orders::guilty_digest"),
    (f"{RUSTC} -C symbol-mangling-version=v0", "orders.rs", "orders::main::{closure#0}",
     "orders::guilty_digest")), ids=("gcc", "clang", "rust", "rust_v0"))
def test_an_inlined_function_is_a_frame_with_its_line(command, source, caller, guilty):
    profile = profile_of(built(command, source))
    inner, outer = profile.weights.most_common(1)[0][0].locations[:2]
    assert (inner.function, inner.line, inner.inlined) == (guilty, line_of(source, "HOT"), True)
    assert (outer.function, outer.line, outer.inlined) == (caller, line_of(source, "CALL"), False)
    assert inner.source == outer.source == str(SOURCES / source)
    assert share(folded(profile), f";{re.escape(guilty)}$") > 0.8


def test_pprof_lists_the_source_and_names_what_we_could_not():
    program = built("g++ -O2 -g", "orders.cc")
    Path("whole.pb.gz").write_bytes(pprof_format.render(profile_of(program)))
    expect(r"\d+(\.\d+)?ms +\d+(\.\d+)?ms +\d+:.*// HOT", pprof("-list=guilty whole.pb.gz"))

    program = release("guilty")
    bare = profile_of(f"strip -o stripped {program}; ./stripped 50")
    Path("bare.pb.gz").write_bytes(pprof_format.render(bare))
    assert "guilty" not in pprof("-top bare.pb.gz")
    expect(r"cum%\n.* guilty\n", sh(f"cp {program} stripped; go tool pprof -top bare.pb.gz"))


def test_a_short_name_is_no_mangled_type():
    assert share(folded(profile_of(f"{release('a')} 30")), ";a$") > 0.5


def test_stubs_and_the_vdso():
    program = release("first")
    assert names_at([program], file_offsets(program)["clock@plt"]) == ["clock@plt"]
    profile = profile_of("python3 -Sc 'import time\nfor _ in range(500000): time.time()'")
    assert any(frame.file == "[vdso]" and frame.build_id
               for stack in profile.samples for frame in stack.locations)


@BOTH_KINDS
@pytest.mark.parametrize("is_early", (False, True), ids=("during", "before"))
def test_names_survive_a_deploy(flags, is_early):
    deploy = f"cp {release('never_ran', flags)} new; mv new service"
    sh(f"cp {release('guilty', flags)} service")
    with subprocess.Popen(["./service", "100000"]) as service:
        try:
            sh(deploy * is_early)
            with recording("-p", service.pid) as recorder:
                sh(deploy)
                time.sleep(0.3)
                wait_until(lambda: copies_held_by(recorder.reader.process.pid))
                service.kill()
                service.wait()
                assert share(folded(recorder.profile(QUIET)), ";guilty$") > 0.5
        finally:
            service.kill()


def copies_held_by(pid):
    """A copy of an ELF file is as long as the file. The reader keeps it once the worker is done."""
    return (not sh(f"pgrep -P {pid} || true")
            and sh(f"find -L /proc/{pid}/fd -type f -links 0 -size +4k 2>/dev/null || true"))


@BOTH_KINDS
def test_a_file_that_is_written_over_lends_no_names(flags):
    """cp keeps the inode. The short runs are gone before anything can be copied."""
    first, second = release("first", flags), release("other", flags)
    stacks = folded(profile_of(f"""
        cp {first} job; ln -s job one; ln -s job two
        for time in 300 5 5; do
            cp {first} job; ./one $time; cp {second} job; ./two $time
        done"""))
    assert share(stacks, ";first$", among="^one;") > 0.5 < share(stacks, ";other$", among="^two;")
    assert not [stack for stack in stacks if re.match("one;.*other|two;.*first", stack)]


def test_a_running_program_lends_no_names_to_the_earlier_one_of_its_inode():
    """The reader is held up, so that it hears of both at once."""
    first, second = release("first", NO_BUILD_ID), release("other", NO_BUILD_ID)
    script = f"""read go; ln -s job one; ln -s job two
                 cp {first} job; ./one 20; cp {second} job; echo; exec ./two 100000"""
    with subprocess.Popen(["sh", "-ec", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as shell, recording("-p", shell.pid) as recorder:
        try:
            recorder.reader.process.send_signal(signal.SIGSTOP)
            os.write(shell.stdin.fileno(), b"\n")
            shell.stdout.readline()
            time.sleep(0.2)
            recorder.reader.process.send_signal(signal.SIGCONT)
            time.sleep(1)
            stacks = folded(recorder.profile(QUIET))
        finally:
            shell.kill()
    assert share(stacks, r";job@0x\w+$", among="^one;") > 0.5
    assert not [stack for stack in stacks if re.match("one;.*other", stack)]


@BOTH_KINDS
def test_a_stored_recording_takes_no_names_from_a_later_file(flags):
    sh(f"""cp {release('guilty', flags)} job
           perf record -q -N --no-bpf-event -g -e cpu-clock:u sh -c './job 30
               rm job; cp {release('never_ran', flags)} job'""")
    profile = reader.read(Path("perf.data"), QUIET)
    assert share(folded(profile), r";job@0x\w+$", among="^job;") > 0.5
    assert "replaced" in profile.unread[os.path.abspath("job")]


def test_a_container_that_exits():
    """It has a root, a /tmp and process IDs of its own. Nothing keeps its mounts busy."""
    sh(f"""cp {release('guilty', '-static')} app; mkdir root
           objcopy --only-keep-debug app app.debug; strip app""")
    debug = f"root/usr/lib/debug/.build-id/{build_id('app')[:2]}/{build_id('app')[2:]}.debug"
    Path("container").write_text(f"""
        mount -t tmpfs none root; cp app root; install -D app.debug {debug}
        chroot root /app 400
        cp {runtime()} root; cd root; mount -t tmpfs none /tmp
        ./runtime 400 '{WRITE_MAP}'
        cd /; sleep 1; umount /tmp; umount $OLDPWD""")
    with recording("-a") as recorder:
        sh("unshare --mount --pid --fork sh -e container")
        stacks = folded(recorder.profile(QUIET))
    assert share(stacks, ";guilty$", among="^app;") > 0.5
    assert share(stacks, ";compiled method$", among="^runtime;") > 0.5


def test_a_process_that_was_gone_too_soon():
    """Its file is found by build ID, from another process's copy."""
    program, made = release("guilty"), Recording()
    for pid, path in enumerate(("/gone/with/its/container", program), 1 << 23):
        made.mapping(1, pid, BASE, BASE, path, build_id(program))
        made.sample(1, pid, [BASE + file_offsets(program)["guilty"]])
    assert [stack.locations[0].function for stack in read(made).samples] == ["guilty"] * 2


def test_a_forged_build_id_misleads_about_no_other_user():
    same_id = "-Wl,--build-id=0x" + "5a" * 20
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        sh(f"cp {release('honest', same_id)} {directory}/daemon")
        stacks = folded(profile_of(f"""
            cd {directory}; ln -s daemon forger
            unshare --mount sh -c 'mount --bind {release('forged', same_id)} daemon
                                   exec {AS_NOBODY} ./forger 300'
            ./daemon 300"""))
    assert share(stacks, ";forged$", among="^forger;") > 0.5
    assert share(stacks, ";honest$", among="^daemon;") > 0.5


@pytest.mark.parametrize("arguments", (
    f"'{WRITE_MAP}'", f": '{WRITE_MAP}'", f"'echo $CODE old >$MAP' '{WRITE_MAP}'",
    f"'echo $CODE old >$MAP' '{WRITE_MAP.replace('>', '>>')}'", f"'{WRITE_MAP}' : fork"),
    ids=("first", "at_exit", "rewritten", "appended", "parents"))
def test_a_perf_map(arguments):
    stacks = folded(profile_of(f"{runtime()} 100 {arguments}"))
    assert share(stacks, ";compiled method$", among="^runtime;") > 0.5


def test_a_function_has_one_name_in_all_tiers():
    names = {"JS:~f a.js:1": "JS:f a.js:1", "JS:o*f a.js:1": "JS:f a.js:1", "JS:open": "JS:open",
             "void [a] A::F()[OptimizedTier1]": "void [a] A::F()",
             "int[] f(int[])": "int[] f(int[])"}
    made, pid = Recording(), 1 << 23
    made.mapping(1, pid, BASE, BASE, "//anon")
    with open(f"/tmp/perf-{pid}.map", "w") as file:
        for address, name in enumerate(names, BASE):
            print(f"0x{address:016X} 1 {name}", end="\r\n", file=file)
            made.sample(1, pid, [address])
    assert Counter(names.values()) == {stack.locations[0].function: count
                                       for stack, count in read(made).samples.items()}


@pytest.mark.parametrize("command, reason", (
    ("mkfifo $MAP", "regular"), (f"{WRITE_MAP}; mv $MAP real; ln -s $PWD/real $MAP", "regular"),
    (f"{WRITE_MAP}; chown 1234 $MAP", "another user"),
    (f"{WRITE_MAP}; touch -d -1min $MAP", "older"),
    (f"{WRITE_MAP}; truncate -s 1T $MAP", "too large")),
    ids=("fifo", "link", "owner", "stale", "huge"))
def test_a_perf_map_that_is_refused(command, reason):
    profile = profile_of(f"{runtime()} 100 '{command}'")
    assert share(folded(profile), r";\[JIT\]$", among="^runtime;") > 0.5
    [found] = profile.refused_maps.values()
    assert reason in found


SPLIT = "objcopy --only-keep-debug whole app.debug; strip -o app whole"
LINKED = f"{SPLIT}; objcopy --add-gnu-debuglink=app.debug app"


@pytest.mark.parametrize("flags, prepare, has_lines", (
    ("", LINKED, True), (NO_BUILD_ID, f"{LINKED}; mkdir .debug; mv app.debug .debug", True),
    ("", f"{SPLIT}; strip -g app.debug; xz app.debug; objcopy --add-section "
     ".gnu_debugdata=app.debug.xz app", False)), ids=("link", "checksum", "gnu_debugdata"))
def test_debug_files(flags, prepare, has_lines):
    sh(f"cp {release('guilty', flags)} whole; chmod 755 .; {prepare}; chmod -R a+rX .")
    [stack] = sampled_in(["app"], file_offsets("whole")["guilty"]).samples
    assert (stack.locations[0].function, bool(stack.locations[0].line)) == ("guilty", has_lines)


@BOTH_KINDS
def test_another_builds_debug_file_is_not_used(flags):
    sh(f"cp {release('guilty', flags)} whole; chmod 755 .; {LINKED}")
    sh(f"objcopy --only-keep-debug {release('never_ran', flags)} app.debug")
    offset = file_offsets("whole")["guilty"]
    assert names_at(["app"], offset + 1) == [f"app+{offset:#x}"]


def test_debuginfod(monkeypatch):
    program = release("guilty")
    served = f"server/buildid/{build_id(program)}"
    sh(f"""cp {program} whole; {SPLIT}
           install -D app.debug {served}/debuginfo; install app {served}/executable""")
    monkeypatch.setenv("DEBUGINFOD_URLS", f"file://{Path.cwd()}/server")
    for path in ("app", "gone"):
        assert names_at([path], file_offsets(program)["guilty"], build_id(program)) == ["guilty"]


def test_damaged_files_cost_only_their_own_names():
    program, draw = built("g++ -O2 -g", "orders.cc"), random.Random(1)
    whole = Path(program).read_bytes()
    for number in range(300):
        data = bytearray(whole)
        # The headers are at both ends.
        for _ in range(draw.choice((1, 4, 40))):
            position = draw.choice((draw.randrange(800), draw.randrange(len(data) - 4),
                                    draw.randrange(len(data) - 2500, len(data) - 4)))
            data[position:position + 4] = draw.choice((b"\xff" * 4, bytes(4), draw.randbytes(4)))
        Path(str(number)).write_bytes(data)
    sh("mkfifo fifo; mkdir directory; touch empty; ln -s /dev/zero device")
    files = [*map(str, range(300)), "fifo", "directory", "empty", "device", program]
    [offset] = [offset for name, offset in file_offsets(program).items() if "settle" in name]
    profile = sampled_in(files, offset)
    names = [stack.locations[-1].function for stack in profile.samples]
    assert len(names) == len(files) and names[-1] == "store::Order::settle"
    assert 100 < names.count(names[-1]) < 300 and len(profile.unread) > 4


def test_a_sparse_file_takes_no_memory_or_room():
    """Its symbol table claims 8 million entries."""
    data = bytearray(Path(release("guilty")).read_bytes())
    [table], [count] = struct.unpack_from("Q", data, 40), struct.unpack_from("H", data, 60)
    for header in range(table, table + 64 * count, 64):
        if data[header + 4] == 2:
            struct.pack_into("QQ", data, header + 24, 1 << 20, 24 * 8_000_000)
    Path("sparse").write_bytes(data)
    os.truncate("sparse", 1 << 30)
    assert "not a valid" in sampled_in(["sparse"], 0x1100).unread[os.path.abspath("sparse")]


def test_a_worker_has_no_privileges(monkeypatch):
    """Each is held at its first reply, which comes after the parsing, by a pipe that is full."""
    wrap_worker(monkeypatch, f"""
        cd '{Path.cwd()}'; cat >request.$$; mkfifo pipe.$$; exec 9<>pipe.$$
        dd if=/dev/zero of=pipe.$$ oflag=nonblock bs=4k 2>/dev/null
        "$WORKER" <request.$$ >&9 &
        until grep -q pipe_write /proc/$!/wchan; do sleep 0.01; done
        cat /proc/$!/status /proc/$!/limits >state.$$; kill $!
        exec "$WORKER" <request.$$""")
    program = release("guilty")
    assert names_at([program], file_offsets(program)["guilty"]) == ["guilty"]
    states = [path.read_text() for path in Path().glob("state.*")]
    assert len(states) == 2
    for pattern in (r"Uid:(\t65534){4}", r"Groups:\s*\n", r"CapPrm:\t0+\n", r"NoNewPrivs:\t1",
                    r"Seccomp:\t2", r"Max data size +\d{8,9} "):
        for state in states:
            expect(pattern, state)


def test_a_file_that_never_answers(monkeypatch):
    """As on a dead network file system. The time limit is five seconds."""
    wrap_worker(monkeypatch, f"""
        cd '{Path.cwd()}'; cat >request.$$
        ! grep -q /stalled request.$$ || exec sleep 1000
        exec "$WORKER" <request.$$""")
    profile = profile_of(f"cp {release('unseen')} stalled; ./stalled 30; {release('guilty')} 30")
    assert share(folded(profile), ";guilty$", among="^release;") > 0.5
    assert profile.unread == {os.path.abspath("stalled"): "took too long to read"}


def test_the_raw_data_gives_the_same_profile():
    """It has the mappings of a process that was already running, and a thread that waits."""
    with background(f"echo $$ >pid; exec {release('guilty', '-no-pie')} 100000"):
        wait_until(lambda: sh("cat /proc/$(cat pid)/comm || true") == "release\n")
        pid = int(Path("pid").read_text())
        address = int(re.search(r"(\w+) t guilty", sh(f"nm /proc/{pid}/exe"))[1], 16)
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: "(stopped)" in Path(f"/proc/{pid}/status").read_text())
        mount_sysfs()
        with open("raw.data", "wb") as raw, reader.Recorder(
                ["-g", "-e", "cs", "-c", "1", "--switch-events", "-p", str(pid)], raw=raw,
                view=OFF_CPU) as recorder:
            recorder.add_waiting([reader.Chain(pid, pid, ["schedule"], [address])])
            live = recorder.profile(QUIET)
    assert folded(live) == {"release;guilty;schedule": recorder.end - recorder.start}
    stored = reader.read(Path("raw.data"), QUIET, view=OFF_CPU)
    assert folded(stored).keys() == folded(live).keys() and not stored.truncated
    expect(r"(?s)release.* schedule.* guilty", sh("perf script -i raw.data"))


def test_chains_from_elsewhere():
    program = release("guilty", "-no-pie")
    address = int(re.search(r"(\w+) t guilty", sh(f"nm {program}"))[1], 16)
    with background(f"echo $$ >pid; exec {program} 100000"):
        wait_until(lambda: sh("cat /proc/$(cat pid)/comm || true") == "release\n")
        pid = int(Path("pid").read_text())
        stacks = reader.name_chains([reader.Chain(pid, pid, ["schedule"], [address, 0xfff]),
                                     reader.Chain(pid, pid, [], []),
                                     reader.Chain(1 << 23, 1 << 23, [], [address])])
    assert [(stack.command, [frame.function for frame in stack.locations]) for stack in stacks] == [
        ("release", ["schedule", "guilty", "[cut]"]), ("release", []), ("[unknown]", ["[unknown]"])]
