# SPDX-License-Identifier: GPL-2.0
"""As root: whose an output is, which mode it has, and what a failure leaves."""

import argparse
import io
import os
import re
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from common import COMMAND, expect, sh
from lbr_callstack import Error, report
from lbr_callstack.output_file import OutputFile, User, acting_as
from lbr_callstack.progress import Progress
from profiles import command, frames_of, profile, stack

CALLER, OTHER = User(1234, 2345), User(65534, 65534)
STACKS = "p;main;f 3\n"


@pytest.fixture(autouse=True)
def plain_root(monkeypatch):
    """In a directory that every user can reach."""
    monkeypatch.delenv("SUDO_UID", raising=False)
    directory, mask = tempfile.mkdtemp(), os.umask(0o022)
    os.chmod(directory, 0o755)
    monkeypatch.chdir(directory)
    yield
    os.umask(mask)
    assert not list(Path().rglob(".lbr-callstack-*"))
    shutil.rmtree(directory)


@pytest.fixture
def sudo(monkeypatch):
    monkeypatch.setenv("SUDO_UID", str(CALLER.uid))
    monkeypatch.setenv("SUDO_GID", str(CALLER.gid))


def write(name="out.folded"):
    command(f"report -q -i - -o {name}", stdin=STACKS)
    assert Path(name).read_text() == STACKS
    return attributes(name)


def attributes(name):
    found = os.lstat(name)
    return stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid


@pytest.mark.parametrize("setup", (
    "install -o 65534 -m 4777 old out.folded",
    "install -o 65534 -m 600 old out.folded",
    "chmod 4777 old; ln -s old out.folded; chown -h 65534 out.folded",
    "chmod 600 old; ln -s old out.folded",
    "chmod 666 old; ln old out.folded",
    "install -m 6777 old out.folded",
    "ln -s absent out.folded",
    "chmod 1777 .; install -o 65534 -m 4777 old out.folded"),
    ids=("setuid", "private", "symlink", "own_symlink", "hard_link", "moved_here", "dangling",
         "sticky"))
def test_no_other_file_lends_its_mode_or_is_written(setup):
    sh(f"echo old >old; {setup}")
    assert write() == (0o644, 0, 0)
    assert Path("old").read_text() == "old\n" and not Path("absent").exists()


def test_an_own_private_file_stays_private():
    sh("install -m 600 /dev/null out.folded")
    assert write() == (0o600, 0, 0)


@pytest.mark.parametrize("setup, mode", (
    (f"chown {CALLER.uid} .", 0o644),
    (f"chown {CALLER.uid} .; install -o {CALLER.uid} -m 600 /dev/null out.folded", 0o600),
    (f"chown {CALLER.uid} .; install -o 65534 -m 4777 /dev/null out.folded", 0o644),
    ("chmod 700 .", 0o644),
    ("chmod 1777 .; touch out.folded", 0o644)),
    ids=("home", "own_file", "others_file", "roots_directory", "roots_file_in_tmp"))
def test_under_sudo_the_caller_owns_it(sudo, setup, mode):
    sh(setup)
    assert write() == (mode, *CALLER)


def test_under_sudo_it_is_written_where_root_has_no_rights(sudo):
    """As in a home on NFS."""
    sh(f"""chown {CALLER.uid} .
           setpriv --bounding-set=-dac_override,-chown,-fowner '{COMMAND}' report -i - -o a.svg""",
       stdin=STACKS)
    assert attributes("a.svg") == (0o644, *CALLER)


def test_a_file_that_cannot_be_replaced_is_refused_beforehand():
    sh("chmod 1777 .; touch theirs.svg; mkfifo fifo.svg; mkdir directory.svg")
    with acting_as(OTHER), pytest.raises(Error, match="another user's, in a sticky directory"):
        OutputFile(Path("theirs.svg"))
    for name in ("fifo.svg", "directory.svg"):
        expect(f"{name} is not a regular file", command(f"report -i - -o {name}", 1, STACKS))
    expect("cannot write absent/a.svg: No such", command("report -i - -o absent/a.svg", 1, STACKS))
    expect("a.png: the name must end in .svg", command("report -i - -o a.png", 1, STACKS))
    Path("in.txt").write_text(STACKS)
    expect("in.txt is the input", command("report in.txt -o ./in.txt", 1))


def test_what_changes_during_the_recording():
    sh("mkdir out private; echo old >private/a")
    file = OutputFile(Path("out/a"))
    sh("rmdir out; ln -s private out")
    with pytest.raises(Error, match="its directory now leads to .*/private"):
        file.write(io.BytesIO(b"new"))
    sh("rm out; mkdir out; ln -s ../private/a out/a")
    file.write(io.BytesIO(b"new"))
    assert Path("private/a").read_text() == "old\n" and Path("out/a").read_text() == "new"


def test_a_swapped_draft_changes_no_other_file(sudo):
    class Swapper(io.BytesIO):
        def read(self, *size):
            for draft in Path().glob(".lbr-callstack-*"):
                draft.unlink()
                draft.symlink_to("victim")
            return super().read(*size)

    sh("install -m 600 /dev/null victim")
    OutputFile(Path("a")).write(Swapper(b"new"))
    assert attributes("victim") == (0o600, 0, 0) and not Path("victim").read_text()


def test_a_full_disk_costs_only_its_own_output():
    text = sh(f"""mkdir disk; unshare -m sh -c 'mount -t tmpfs -o size=4k none disk
                  echo old >disk/a.svg; "{COMMAND}" report -i - -o disk/a.svg -o b.folded
                  echo status $?; ls -A disk; cat disk/a.svg'""", stdin=STACKS)
    expect("(?s)^lbr-callstack: cannot write disk/a.svg: No space left on device\n.*"
           "Wrote b.folded\n.*not written: disk/a.svg\nstatus 1\na.svg\nold\n$", text)
    assert Path("b.folded").read_text() == STACKS


def deliver(arguments, meanwhile=":", progress=Progress(quiet=True)):
    """As record does."""
    parser = argparse.ArgumentParser()
    report.add_output_options(parser)
    options = parser.parse_args(arguments.split())
    outputs = report.prepare_outputs(options, raw=True)
    with tempfile.TemporaryDirectory(dir=".") as directory:
        raw = Path(directory, "perf.data")
        raw.write_text("raw")
        sh(meanwhile)
        report.deliver(profile((stack("f"), 1)), outputs, options, progress, "p", raw=raw)


def kept(capsys):
    return re.search(r"'lbr-callstack report (\S+)'", capsys.readouterr().err)[1]


def test_the_recording_outlives_a_failure(sudo, capsys):
    sh("mkdir gone")
    with pytest.raises(Error, match="not written: gone/a.svg$"):
        deliver("-o gone/a.svg -o b.folded", "rmdir gone")
    raw = kept(capsys)
    assert Path(raw).read_text() == "raw" and attributes(raw) == (0o600, *CALLER)
    assert Path("b.folded").exists()


def test_the_recording_outlives_an_interruption(capsys):
    class Interrupted(Progress):
        def update(self, text):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        deliver("-o a.svg", progress=Interrupted(quiet=True))
    assert Path(kept(capsys)).read_text() == "raw"


def test_raw_data_on_request(sudo):
    deliver("-o a.svg -o a.data")
    assert sorted(os.listdir()) == ["a.data", "a.svg"]
    assert Path("a.data").read_text() == "raw" and attributes("a.data") == (0o600, *CALLER)
    expect("must end in", command("report -i - -o b.data", 1, STACKS))


def test_standard_input_and_output():
    assert command("report -q -i - -o -", stdin=STACKS) == STACKS
    sh(f"""cat >in; cat in | '{COMMAND}' report -o - >a.svg
           '{COMMAND}' report -o - --format svg <in | cat >b
           '{COMMAND}' report <(cat in) -o c --format svg""", stdin=STACKS)
    assert frames_of("a.svg") == frames_of("b") == frames_of("c")
    expect("cannot write standard output: No space",
           command("report in -o - -o d.folded >/dev/full", 1))
    assert Path("d.folded").read_text() == STACKS


def test_an_idle_pipe_does_not_hide_perf_data():
    Path("perf.data").write_text(STACKS)
    expect(f"reading perf.data.*-i -'.\n{STACKS}", sh(f": | '{COMMAND}' report -q -o -"))


def test_firefox_needs_times():
    expect("(?s)needs each sample's time.*Wrote a.svg",
           command("report -o a.json.gz -o a.svg", 1, STACKS))
