# SPDX-License-Identifier: GPL-2.0
"""Write a profile in the Firefox Profiler's processed format.

That format is versioned, and the Profiler upgrades older files as it opens them. A table in it is
an object of columns, whose rows refer to each other by index.
"""

from __future__ import annotations

import gzip
import json
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from . import Error
from .frames import KINDS, Frame, chain_of
from .profile import OFF_CPU, WALL, Profile, Sample, Stack
from .progress import printable

PROCESSED_VERSION, GECKO_VERSION = 49, 24
MILLISECOND = 1e6
# The Profiler takes the first grey category for its default.
COLORS = {"task": "grey", "native": "orange", "inlined": "yellow", "generated": "green",
          "kernel": "blue", "waiting": "purple", "cut": "red", "unverified": "brown"}
CATEGORIES = {kind: index for index, kind in enumerate(COLORS)}
# A wait becomes a row of samples, so that selecting a time range counts its part of the wait.
# All waits together add about this many at most.
WAIT_SAMPLES = 200_000
UNKNOWN_RESOURCE = 0


class Index(dict[Any, int]):
    """Gives each new key the next row."""

    def __missing__(self, key: Any) -> int:
        self[key] = len(self)
        return self[key]


def table(rows: Iterable[tuple[Any, ...]], columns: str, **constants: Any) -> dict[str, Any]:
    listed = list(rows)
    return {"length": len(listed),
            **{name: [row[index] for row in listed] for index, name in enumerate(columns.split())},
            **{name: [value] * len(listed) for name, value in constants.items()}}


class Tables:
    """One thread's stacks, and all that they refer to."""

    def __init__(self, wall: bool) -> None:
        self.wall = wall
        self.strings, self.files, self.functions = Index(), Index(), Index()
        self.frames, self.stacks = Index(), Index()
        self.rows: dict[Stack, int | None] = {}

    def string(self, text: str) -> int | None:
        return self.strings[printable(text)] if text else None

    def frame(self, frame: Frame) -> int:
        file = self.files[self.string(os.path.basename(frame.file))] if frame.file else -1
        function = self.functions[self.strings[printable(frame.name)], frame.kind == "generated",
                                  file, self.string(frame.source)]
        return self.frames[function, CATEGORIES[frame.kind], frame.line or None]

    def row(self, stack: Stack) -> int | None:
        if stack not in self.rows:
            row = None
            for frame in chain_of(stack._replace(command=""), self.wall):
                row = self.stacks[row, self.frame(frame), CATEGORIES[frame.kind]]
            self.rows[stack] = row
        return self.rows[stack]

    def columns(self) -> dict[str, Any]:
        return {
            "stackTable": table(self.stacks, "prefix frame category", subcategory=0),
            "frameTable": table(self.frames, "func category line", subcategory=0, address=-1,
                                inlineDepth=0, nativeSymbol=None, innerWindowID=0,
                                implementation=None, column=None),
            "funcTable": table(self.functions, "name isJS resource fileName", relevantForJS=False,
                               lineNumber=None, columnNumber=None),
            "resourceTable": table(zip(self.files), "name", lib=None, host=None,
                                   type=UNKNOWN_RESOURCE),
            "nativeSymbols": table((), "libIndex address name functionSize"),
            "markers": table((), "data name startTime endTime phase category"),
            "stringArray": list(self.strings)}


class Writer:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.threads: dict[tuple[int, int], list[Sample]] = defaultdict(list)
        for sample in profile.timeline:
            self.threads[sample.stack.pid, sample.stack.tid].append(sample)
        running = [sample.weight for sample in profile.timeline if not sample.stack.waiting]
        gaps = [later.time - sample.time for samples in self.threads.values()
                for sample, later in zip(samples, samples[1:])]
        # The nanoseconds from one sample of a busy thread to the next.
        self.interval = max(1000.0, statistics.median(
            (running if profile.in_nanoseconds else gaps) or [10**6]))
        # Other weights than time are given in samples of the mean weight.
        self.unit = MILLISECOND if profile.in_nanoseconds else statistics.fmean(running) or 1
        waited = sum(sample.weight for sample in profile.timeline if sample.stack.waiting)
        self.wait_step = int(max(self.interval, waited / WAIT_SAMPLES))

    def spread(self, samples: list[Sample]) -> Iterator[Sample]:
        for sample in samples:
            if not sample.stack.waiting:
                yield sample
                continue
            for passed in range(0, sample.weight, self.wait_step):
                yield Sample(sample.time + passed, min(self.wait_step, sample.weight - passed),
                             sample.stack)

    def thread(self, pid: int, tid: int, taken: list[Sample]) -> dict[str, Any]:
        tables, last = Tables(self.profile.kind == WALL), taken[-1].stack
        rows, previous = [], -self.interval
        for sample in sorted(self.spread(taken), key=lambda sample: sample.time):
            ran = 0 if sample.stack.waiting else min(self.interval, sample.time - previous)
            rows.append((sample.time / MILLISECOND, tables.row(sample.stack),
                         sample.weight / self.unit, round(ran / 1000)))
            previous = sample.time
        # The timeline's height is the use of the CPU, of which an off-CPU profile knows nothing.
        samples = table(rows, "time stack weight" + " threadCPUDelta" * (
            self.profile.kind != OFF_CPU))
        samples["weightType"] = "tracing-ms" if self.profile.in_nanoseconds else "samples"
        return {"name": printable(last.command), "pid": str(pid), "tid": tid,
                "processName": printable(last.process or last.command), "processType": "default",
                "isMainThread": pid == tid, "processStartupTime": 0, "processShutdownTime": None,
                "registerTime": 0, "unregisterTime": None, "pausedRanges": [],
                "samples": samples, **tables.columns()}

    def document(self, title: str) -> dict[str, Any]:
        threads = [self.thread(*ids, self.threads[ids]) for ids in sorted(self.threads)]
        meta = {"version": GECKO_VERSION, "preprocessedProfileVersion": PROCESSED_VERSION,
                "product": printable(title), "importedFrom": "lbr-callstack", "processType": 0,
                "interval": self.interval / MILLISECOND, "startTime": self.profile.start * 1000,
                "stackwalk": 1, "symbolicated": True, "sourceCodeIsNotOnSearchfox": True,
                "doesNotUseFrameImplementation": True, "markerSchema": [],
                "sampleUnits": {"time": "ms", "eventDelay": "ms", "threadCPUDelta": "\xb5s"},
                "categories": [{"name": KINDS[kind][0].capitalize(), "color": color,
                                "subcategories": ["Other"]} for kind, color in COLORS.items()]}
        return {"meta": meta, "libs": [], "pages": [], "counters": [], "threads": threads}


def render(profile: Profile, title: str) -> bytes:
    if not profile.timeline:
        raise Error("the Firefox Profiler's format needs each sample's time, which this input "
                    "lacks. Give a perf.data, or the text of 'perf script'.")
    document = Writer(profile).document(title)
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), compresslevel=6)
