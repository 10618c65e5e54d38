# SPDX-License-Identifier: GPL-2.0
"""Get each language runtime to write the perf map that names its generated code."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import jvm, processes
from .launcher import User
from .profile import Kind, Profile

# A runtime with less of the profile than this gets no advice.
NEGLIGIBLE = 0.02
FIRST_PYTHON_WITH_MAP = (3, 12)
FIRST_NODE_WITH_LOG = 23
# What V8 logs of its own accord. A log with any other line was asked for by the user.
V8_LOG_LINE = re.compile(rb"(?:v8-version|v8-platform|new|delete|heap-capacity|heap-available),")
V8_LOG_HEAD_BYTES = 1 << 16


class Runtime(NamedTuple):
    name: str
    # It matches the name of the program or library that holds the runtime.
    file: str
    variables: tuple[str, ...]
    value: str
    # It matches an entry of the environment by which the user has decided already.
    users_choice: str
    # What the user gives for the same effect.
    flag: str
    cost: str


PYTHON = Runtime(
    "Python", r"(?:lib)?python(\d+)\.(\d+)", ("PYTHONPERFSUPPORT",), "1",
    r"PYTHON(?:PERF|_PERF_JIT_)SUPPORT=", "-X perf",
    "Its trampolines add about 14% to Python's time, and more where functions are tiny.")
NODE = Runtime(
    "Node.js", r"node(?:js)?$|libnode\.so", ("NODE_OPTIONS",),
    "--perf-basic-prof-only-functions --interpreted-frames-native-stack",
    r"NODE_OPTIONS=.*perf.basic.prof", "--perf-basic-prof",
    "It costs a line in the map for each function that is compiled, and V8 no longer compacts "
    "its code.")
JAVA = Runtime(
    "Java", r"libjvm\.so", ("JAVA_TOOL_OPTIONS",),
    # Without the first, a JVM that is older than the last would refuse to start.
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
    r"\w*JAVA\w*_OPTIONS=.*DumpPerfMapAtExit",
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
    "It costs nothing until the JVM exits.")
DOTNET = Runtime(
    ".NET", r"libcoreclr\.so", ("DOTNET_PerfMapEnabled",), "3",
    r"(?:DOTNET|COMPlus)_PerfMapEnabled=", "DOTNET_PerfMapEnabled=3 in its environment",
    "It costs a line in the map for each method that is compiled.")
ERLANG = Runtime(
    # Each release reads only its own variable. Before 24 the flag would be a fatal error.
    "Erlang", r"beam\.(?:\w+\.)?smp$", tuple(f"ERL_OTP{n}_FLAGS" for n in range(24, 36)),
    "+JPperf map", r"ERL_\w*FLAGS=.*\+JPperf", "+JPperf map",
    "It costs a frame pointer, which is one more word in each frame.")
RUNTIMES = (PYTHON, NODE, JAVA, DOTNET, ERLANG)


def node_would_log_to_stdout(command: list[str], run_as: User | None) -> bool:
    """With a perf map, V8 also writes a log: to the working directory, or else to stdout."""
    node = command[0] if re.match(NODE.file, os.path.basename(command[0])) else "node"
    # Root passes the test in /proc and /sys too, which have no blocks and take no new files.
    script = "test -w . || " * bool(os.statvfs(".").f_blocks) + '"$1" --version'
    version = subprocess.run(["/bin/sh", "-c", script, "sh", node],
                             stdin=subprocess.DEVNULL, capture_output=True,
                             preexec_fn=run_as.become if run_as else None).stdout
    found = re.match(rb"v(\d+)\.", version)
    return bool(found and int(found[1]) >= FIRST_NODE_WITH_LOG)


def is_only_v8_noise(path: Path) -> bool:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return all(map(V8_LOG_LINE.match, file.read(V8_LOG_HEAD_BYTES).split(b"\n")[:-1]))


class Usage:
    """What a profile shows of one process."""

    def __init__(self) -> None:
        self.weight = 0
        self.files: set[str] = set()
        self.has_names = False

    def runtimes(self) -> Iterator[tuple[Runtime, re.Match[str]]]:
        names = sorted(map(os.path.basename, self.files))
        for runtime in RUNTIMES:
            if found := next(filter(None, (re.match(runtime.file, name) for name in names)), None):
                yield runtime, found


def usage_by_process(profile: Profile) -> dict[int, Usage]:
    usages: dict[int, Usage] = defaultdict(Usage)
    for stack, weight in profile.weights.items():
        usage = usages[stack.pid]
        usage.weight += weight
        for place in stack.locations:
            usage.files.add(place.file)
            usage.has_names |= place.named and place.kind is Kind.GENERATED
    return usages


class PerfMaps:
    """Asks for the maps of one recording, explains the outcome, and cleans up."""

    def __init__(self, may_ask: bool) -> None:
        self.may_ask = may_ask
        self.asked: list[Runtime] = []
        self.owner = os.geteuid()
        # File times lag behind the clock by up to a tick.
        self.since = time.time() - 1
        # By the process's ID: why a JVM wrote no map, or nothing if it wrote one.
        self.jvm_answers: dict[int, str] = {}

    def environment(self, command: list[str], run_as: User | None) -> dict[str, str]:
        """For a command that we start. The user's options come after ours, and so win."""
        environment = dict(os.environ)
        if not self.may_ask:
            return environment
        self.owner = run_as.uid if run_as else self.owner
        entries = [f"{name}={value}" for name, value in environment.items()]
        for runtime in RUNTIMES:
            if any(re.match(runtime.users_choice, entry, re.DOTALL) for entry in entries):
                continue
            if runtime is NODE and node_would_log_to_stdout(command, run_as):
                continue
            self.asked.append(runtime)
            for name in runtime.variables:
                environment[name] = f"{runtime.value} {environment.get(name, '')}".rstrip()
        return environment

    def ask_jvms(self, pids: Iterable[int]) -> None:
        """A JVM's map is a snapshot, so this is done again when the recording ends."""
        for pid in pids if self.may_ask else ():
            if self.jvm_answers.get(pid) != jvm.SILENT and jvm.find(pid):
                self.jvm_answers[pid] = jvm.ask_for_map(pid)

    def advice(self, runtime: Runtime, file: re.Match[str], pid: int) -> str:
        if runtime is PYTHON and (int(file[1]), int(file[2])) < FIRST_PYTHON_WITH_MAP:
            return (f"Python {file[1]}.{file[2]} cannot name its functions for a profiler. "
                    "That takes Python 3.12 or later.")
        if runtime is JAVA and self.jvm_answers.get(pid):
            return (f"The JVM {pid} gave no names, as {self.jvm_answers[pid]}. Run 'jcmd "
                    f"{pid} Compiler.perfmap' as its user during the recording, or start it "
                    f"with {runtime.flag}.")
        if runtime is JAVA and jvm.find(pid):
            return (f"For the names of Java's methods, run 'jcmd {pid} Compiler.perfmap' as the "
                    "JVM's user during the recording.")
        return f"For the names of {runtime.name}'s functions, start it with {runtime.flag}."

    def notes(self, profile: Profile, started: set[int]) -> Iterator[str]:
        """@started are the processes that had our environment."""
        helped, attached = set(), False
        lacking: Counter[Runtime] = Counter()
        advice: dict[Runtime, str] = {}
        usages = usage_by_process(profile)
        for pid in sorted(usages, key=lambda pid: -usages[pid].weight):
            for runtime, file in usages[pid].runtimes():
                if not usages[pid].has_names:
                    lacking[runtime] += usages[pid].weight
                    if runtime not in advice and pid not in profile.refused_maps:
                        advice[runtime] = self.advice(runtime, file, pid)
                elif pid in started:
                    helped.add(runtime)
                else:
                    attached |= self.jvm_answers.get(pid) == ""
        for runtime in self.asked:
            if runtime in helped:
                name = runtime.variables[0] if runtime is not ERLANG else "ERL_OTP*_FLAGS"
                yield (f"For {runtime.name}'s names, {name} was given '{runtime.value}'. "
                       f"{runtime.cost} --no-perf-maps sets nothing.")
        if attached:
            yield ("For Java's names, the JVM was asked to write its perf map, as by jcmd. "
                   "--no-perf-maps leaves it alone.")
        if attached or helped - {PYTHON, ERLANG}:
            yield "A function that the JIT has inlined counts as its caller."
        for runtime, text in advice.items():
            if lacking[runtime] >= NEGLIGIBLE * sum(profile.weights.values()):
                yield text

    def remove(self, path: Path) -> None:
        status = path.lstat()
        if (stat.S_ISREG(status.st_mode) and status.st_uid == self.owner
                and status.st_mtime >= self.since
                and (path.suffix != ".log" or is_only_v8_noise(path))):
            path.unlink()

    def clean_up(self, started: set[int], keep_maps: bool) -> None:
        """Delete what our environment made the processes that have ended write."""
        patterns = [(".", r"isolate-\w+-(\d+)-v8\.log")] * (NODE in self.asked)
        patterns += [("/tmp", r"perf(?:info)?-(\d+)\.map")] * (self.may_ask and not keep_maps)
        for directory, pattern in patterns:
            with contextlib.suppress(OSError):
                for name in os.listdir(directory):
                    found = re.fullmatch(pattern, name)
                    if found and int(found[1]) in started and not processes.threads(int(found[1])):
                        with contextlib.suppress(OSError):
                            self.remove(Path(directory, name))
