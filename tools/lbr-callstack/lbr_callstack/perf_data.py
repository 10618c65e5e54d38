# SPDX-License-Identifier: GPL-2.0
"""Read a perf.data into a profile. perf does the decoding, and knows most symbols."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import CUT, UNKNOWN, Error, events, perf, perf_text
from .perf_text import Frame, Header
from .profile import OFF_CPU, Location, Profile, Stack
from .progress import Progress
from .symbols import Symbolizer, is_kernel

# perf script would otherwise drop all but 127 frames, and the marker with them.
MAX_STACK = 8192
SWITCH_EVENTS = ("context-switches", "cs", "sched:sched_switch")

MMAP = re.compile(r"MMAP2 (\d+)/\d+: \[[^<\]]*(?:<([0-9a-f]+)>)?\]: \S+ (.*)")
FORK = re.compile(r"FORK\((\d+):\d+\):\((\d+):")
EXIT = re.compile(r"EXIT\(\d+:(\d+)\)")
LOST = re.compile(r"LOST lost (\d+)")
SWITCH_IN = re.compile(r"SWITCH(?:_CPU_WIDE)? IN")


@dataclass(eq=False)
class Process:
    """One program of one process: exec makes another."""
    pid: int
    build_ids: dict[str, str] = field(default_factory=dict)


class Sample(NamedTuple):
    event: str
    process: Process
    command: str
    cgroup: str
    frames: tuple[Frame, ...]


def nanoseconds(header: Header) -> int:
    digits = header.time.replace(".", "")
    return int(digits) if digits.isdecimal() else 0


def current_cgroup(pid: int) -> str:
    try:
        text = Path(f"/proc/{pid}/cgroup").read_text(errors="surrogateescape")
    except OSError:
        return ""
    return text.partition("0::")[2].strip()


class Reader:
    """Adds up the samples. With @off_cpu, each weighs the time until its thread runs again."""

    def __init__(self, off_cpu: bool, has_cgroups: bool) -> None:
        self.off_cpu, self.has_cgroups = off_cpu, has_cgroups
        self.processes: dict[int, Process] = {}
        self.samples: Counter[Sample] = Counter()
        self.weights: Counter[Sample] = Counter()
        self.waiting: dict[int, tuple[Sample, int]] = {}
        self.exited: set[int] = set()
        self.lost = self.first_time = self.last_time = 0

    def process(self, pid: int) -> Process:
        if pid not in self.processes:
            self.processes[pid] = Process(pid)
        return self.processes[pid]

    def add(self, sample: Sample, weight: int) -> None:
        self.samples[sample] += 1
        self.weights[sample] += weight

    def wake(self, tid: int, time: int) -> None:
        if tid in self.waiting:
            sample, since = self.waiting.pop(tid)
            self.add(sample, max(time - since, 0))

    def end_waits(self, time: int) -> None:
        for tid in self.waiting.keys() - self.exited:
            self.wake(tid, time)

    def take_sample(self, header: Header, frames: list[Frame]) -> None:
        cgroup = header.rest if self.has_cgroups and header.rest.startswith("/") else ""
        sample = Sample(header.event, self.process(header.pid), header.command or UNKNOWN, cgroup,
                        tuple(frames))
        if not self.off_cpu:
            self.add(sample, header.period)
        # Kernel threads wait nearly always, and would dwarf all else.
        elif (header.event.startswith(SWITCH_EVENTS) and header.tid > 0
              and not is_kernel(frames[-1])):
            self.waiting[header.tid] = sample._replace(event=OFF_CPU), nanoseconds(header)

    def take_side_band(self, header: Header, text: str) -> None:
        if SWITCH_IN.match(text):
            self.wake(header.tid, nanoseconds(header))
        elif found := MMAP.match(text):
            self.process(int(found[1])).build_ids[found[3]] = found[2] or ""
        elif found := FORK.match(text):
            child, parent = int(found[1]), int(found[2])
            self.exited.discard(header.tid)
            if child != parent:
                self.processes[child] = Process(child, dict(self.process(parent).build_ids))
        elif text.startswith("COMM exec"):
            self.processes[header.pid] = Process(header.pid)
        elif found := EXIT.match(text):
            self.exited.add(int(found[1]))
        elif found := LOST.match(text):
            self.lost += int(found[1])

    def take(self, line: str, frames: list[Frame]) -> None:
        if frames:
            header = perf_text.parse_header(line)
            # A newline in a name makes a line that is no header.
            if not header.event:
                return
            self.take_sample(header, frames)
        else:
            # A command's name is too short to hold this.
            task, found, text = line.partition(" PERF_RECORD_")
            if not found:
                return
            header = perf_text.parse_header(task)
            self.take_side_band(header, text)
        time = nanoseconds(header)
        self.first_time, self.last_time = self.first_time or time, max(self.last_time, time)


def script(data: Path, has_cgroups: bool) -> Iterator[str]:
    # Before perf had the field dsoff, it printed offsets in place of addresses.
    fields = ["+pid", "+period", "-trace", "-addr", *["+dsoff"] * ("dsoff" in perf.script_fields()),
              *["+cgroup"] * has_cgroups]
    return perf.output("script", data, "-F", ",".join(fields), "--ns", "--no-inline",
                       f"--max-stack={MAX_STACK}", "--show-mmap-events", "--show-task-events",
                       "--show-switch-events", "--show-lost-events")


def build_profile(reader: Reader, event: str, listed_ids: dict[str, str], just_recorded: bool,
                  progress: Progress) -> Profile:
    profile = Profile(event, lost=reader.lost)
    symbolizer = Symbolizer(progress)
    cgroup_of = functools.cache(current_cgroup)
    known: dict[Process, dict[tuple[Frame, bool], Location]] = defaultdict(dict)

    def locations(process: Process, frames: tuple[Frame, ...]) -> Iterator[Location]:
        cache, is_return = known[process], False
        for frame in frames:
            if (frame, is_return) not in cache:
                build_id = process.build_ids.get(frame.file) or listed_ids.get(frame.file, "")
                cache[frame, is_return] = symbolizer.locate(frame, build_id, process.pid, is_return)
            yield cache[frame, is_return]
            is_return = not is_kernel(frame)

    for sample, count in reader.samples.items():
        if sample.event != event:
            continue
        pid = sample.process.pid
        # perf 6.1 cannot print a sample's cgroup, but most processes are still in it.
        cgroup = sample.cgroup or (cgroup_of(pid) if just_recorded else "")
        stack = Stack(sample.command, cgroup, tuple(locations(sample.process, sample.frames)))
        profile.samples[stack] += count
        profile.weights[stack] += reader.weights[sample]
        *inner, outermost = stack.locations
        if inner and outermost.function == CUT and symbolizer.lacks_table(inner[-1], pid):
            profile.without_tables.add(inner[-1].file)
    profile.stripped = symbolizer.stripped
    return profile


def read(data: Path, progress: Progress, *, event: str | None = None, off_cpu: bool = False,
         just_recorded: bool = False, end_time: int = 0) -> Profile:
    """@end_time is when the recording ended, in nanoseconds of its own clock."""
    attributes = [line for line in perf.output("evlist", data, "-v") if "sample_type" in line]
    if not any("CALLCHAIN" in line for line in attributes):
        raise Error(f"{data} holds no call chains. Record with 'perf record -g'.")
    if off_cpu and not (any("context_switch: 1" in line for line in attributes)
                        and any(line.startswith(SWITCH_EVENTS) for line in attributes)):
        raise Error(f"{data} does not say how long threads waited. Record with "
                    "'perf record -g -e context-switches -c 1 --switch-events'.")

    reader = Reader(off_cpu, all("CGROUP" in line for line in attributes)
                    and "cgroup" in perf.script_fields())
    for number, record in enumerate(perf_text.records(script(data, reader.has_cgroups),
                                                      perf_text.parse_frame)):
        reader.take(*record)
        if not number % 1024:
            progress.update(f"Reading: {number:,} records")
    reader.end_waits(end_time or reader.last_time)

    counts: Counter[str] = Counter()
    for sample, count in reader.samples.items():
        counts[sample.event] += count
    listed = () if just_recorded or not counts else perf.output("buildid-list", data)
    listed_ids = {line[41:].rstrip("\n"): line[:40].strip() for line in listed}
    profile = build_profile(reader, events.choose(counts, event) if counts else "", listed_ids,
                            just_recorded, progress)
    profile.duration = (reader.last_time - reader.first_time) / 1e9
    profile.start = data.stat().st_mtime - profile.duration
    return profile
