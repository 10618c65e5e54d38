# SPDX-License-Identifier: GPL-2.0
"""Profiles from perf's binary records, by way of the reader in C."""

from __future__ import annotations

import contextlib
import json
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Union

from . import UNKNOWN, Error, events, perf, programs, warn
from .connection import Connection
from .perf_text import event_name
from .profile import KERNEL, OFF_CPU, WALL, Location, Profile, Sample, Stack
from .progress import Progress

SECONDS_TO_DRAIN = 10

# The flags of a struct place.
IN_TABLE, NAMED, UNSTRIPPED, ANSWERED = 1, 2, 4, 8
# Why there is no copy of a file, by enum outcome.
ABSENT = 3
REASONS = {
    ABSENT: "is gone",
    4: "was replaced by another file",
    5: "may not be read by this user",
    6: "is not a valid ELF file",
    7: "is too large for the room that is left in TMPDIR",
    8: "took too long to read",
    9: "is not a regular file",
    10: "belongs to another user than the process does",
    11: "is older than the process",
}


class Event(NamedTuple):
    name: str
    has_chains: bool
    is_context_switch: bool
    has_switch_records: bool
    is_clock: bool


class Image(NamedTuple):
    path: str
    build_id: str
    code_offset: int
    outcome: int
    # The process whose perf map this is, or else 0.
    pid: int


class Chain(NamedTuple):
    """A thread's frames, innermost first. Those in the kernel are addresses or names."""
    pid: int
    tid: int
    kernel: Sequence[Union[int, str]]
    user: Sequence[int]

    def words(self) -> Iterator[str]:
        yield f"{self.pid} {self.tid}"
        for frame in self.kernel:
            yield f"k:{frame:x}" if isinstance(frame, int) else "n:" + re.sub(r"\s", "_", frame)
        yield from (f"u:{address:x}" for address in self.user)


def require() -> None:
    programs.reader()


class Result:
    """What reader/json.c writes.

    A place is [image, offset, flags, FRAME...], and a frame [function, source, line].
    A stack is [samples, weight, event, pid, tid, waiting, command, process, cgroup, places].
    A moment of the timeline is [time, weight, stack].
    """

    def __init__(self, text: str) -> None:
        self.fields: dict[str, Any] = json.loads(text)
        self.events = [Event(event_name(name), *flags) for name, *flags in self.fields["events"]]
        self.images = [Image(*image) for image in self.fields["images"]]
        self.places: list[list[Any]] = self.fields["places"]
        self.locations = [self.locations_of(*place) for place in self.places]

    def locations_of(self, number: int, offset: int, flags: int,
                     *frames: tuple[str, str, int]) -> list[Location]:
        image = self.images[number]
        return [Location(function, image.path, image.build_id, offset, source, line,
                         index < len(frames) - 1, bool(flags & NAMED))
                for index, (function, source, line) in enumerate(frames)]

    def stack(self, pid: int, tid: int, waiting: int, command: str, process: str, cgroup: str,
              places: list[int]) -> Stack:
        frames = tuple([frame for place in places for frame in self.locations[place]])
        return Stack(command or UNKNOWN, cgroup, frames, pid, tid, process, bool(waiting))

    def check(self, subject: str, view: str) -> None:
        if not any(event.has_chains for event in self.events):
            raise Error(f"{subject} holds no call chains. Record with 'perf record -g'.")
        if view and not (any(event.is_context_switch and event.has_chains for event in self.events)
                         and any(event.has_switch_records for event in self.events)):
            raise Error(f"{subject} does not say how long threads waited. Record with "
                        "'perf record -g -e context-switches -c 1 --switch-events'.")
        if view == WALL and not any(event.is_clock for event in self.events):
            raise Error(f"{subject} does not say how long threads ran. Record with 'perf record -g "
                        "-e cpu-clock -e context-switches/period=1/ --switch-events'.")

    def choose_event(self, wanted: str | None) -> str:
        counts: Counter[str] = Counter()
        for samples, _, event, *_ in self.fields["stacks"]:
            counts[self.events[event].name] += samples
        return events.choose(counts, wanted) if counts else self.events[0].name

    def note_files(self, profile: Profile, used: set[int], before_cuts: set[int]) -> None:
        """Say where the files are mapped from, and which gave no names or no way to unwind."""
        for number in used:
            image_number, _, flags, *_ = self.places[number]
            image = self.images[image_number]
            if flags & ANSWERED and not flags & IN_TABLE and number in before_cuts and (
                    image.path.startswith("/")):
                profile.without_tables.add(image.path)
            file = image.path, image.build_id
            profile.code_offsets[file] = min(image.code_offset,
                                             profile.code_offsets.get(file, image.code_offset))
            if flags & (NAMED | UNSTRIPPED):
                continue
            if image.pid and image.outcome in REASONS and image.outcome != ABSENT:
                profile.refused_maps[image.pid] = REASONS[image.outcome]
            elif image.path.startswith("/") and flags & ANSWERED:
                profile.stripped.add(image.path)
            elif image.path.startswith("/"):
                profile.unread[image.path] = REASONS.get(image.outcome, "could not be parsed")

    def profile(self, event: str | None, view: str, start: int, end: int) -> Profile:
        """@start and @end are on the records' clock."""
        fields = self.fields
        profile = Profile(view or self.choose_event(event), lost=fields["lost"],
                          start=(start + fields["clock_offset"]) / 1e9,
                          duration=(end - start) / 1e9, truncated=bool(fields["truncated"]),
                          missing_waits=fields["missing_waits"])
        stacks: dict[int, Stack] = {}
        used: set[int] = set()
        before_cuts: set[int] = set()
        markers = {number for number, frames in enumerate(self.locations)
                   if Stack("", "", tuple(frames)).cut_at is not None}
        for number, (samples, weight, its_event, *rest) in enumerate(fields["stacks"]):
            if not view and self.events[its_event].name != profile.event:
                continue
            stacks[number] = self.stack(*rest)
            profile.add(stacks[number], weight, samples)
            places = rest[-1]
            used.update(places)
            for marker in markers.intersection(places):
                before_cuts.add(places[max(places.index(marker) - 1, 0)])
        profile.timeline = [Sample(max(moment - start, 0), weight, stacks[number])
                            for moment, weight, number in sorted(fields["timeline"])
                            if number in stacks]
        self.note_files(profile, used, before_cuts)
        return profile


def options_for(view: str, timeline: bool) -> list[str]:
    assert view in ("", OFF_CPU, WALL)
    return [f"--view={view}", *["--timeline"] * timeline]


def read(data: Path, progress: Progress, *, event: str | None = None, view: str = "",
         timeline: bool = False) -> Profile:
    """Of a stored recording. @view is "", OFF_CPU or WALL."""
    def ask(*fds: int) -> tuple[str, str]:
        options = [f"--stored={data}", *options_for(view, timeline),
                   *(f"--unwound={fd}" for fd in fds)]
        with contextlib.closing(Connection(options, fds, str(data))) as reader:
            return reader.receive("profile", "unwind", on_progress=progress.update)

    word, text = ask()
    if word == "unwind":
        from . import unwound
        progress.update("Unwinding with perf")
        with tempfile.TemporaryFile() as chains:
            unwound.write_chains(data, chains)
            word, text = ask(chains.fileno())
    result = Result(text)
    result.check(str(data), view)
    return result.profile(event, view, result.fields["first_time"], result.fields["last_time"])


class Recorder:
    """A 'perf record' with these @arguments, whose events count from the entry into this context.

    @raw gets the recording as it comes. The samples of the process @launcher are left out
    until it calls exec.
    """

    def __init__(self, arguments: Sequence[str], *, raw: IO[bytes] | None = None, view: str = "",
                 timeline: bool = False, launcher: int = 0) -> None:
        self.arguments, self.raw, self.view = arguments, raw, view
        self.options = [*options_for(view, timeline), f"--launcher={launcher}"]
        self.start = self.end = 0
        # All that perf wrote has reached @raw.
        self.drained = False
        # After profile(): why @raw is not whole, and the launcher with all its descendants.
        self.raw_error = ""
        self.launched: set[int] = set()

    def __enter__(self) -> Recorder:
        require()
        with contextlib.ExitStack() as resources:
            self.sampler = resources.enter_context(contextlib.closing(perf.Sampler(self.arguments)))
            self.reader = Connection.to(self.sampler, self.options,
                                        self.raw.fileno() if self.raw else -1)
            resources.callback(lambda: self.reader.close(0 if self.drained else SECONDS_TO_DRAIN))
            resources.callback(self.stop)
            word, start = self.reader.receive("ready", "ended")
            if word == "ended":
                # It has closed its output. A signal now would hide its exit status.
                self.sampler.process.wait()
                raise self.sampler.failure() or Error("the target ended before perf had started.")
            self.start = int(start)
            self.resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @property
    def running(self) -> bool:
        return self.sampler.running and self.reader.process.poll() is None

    @property
    def size(self) -> int:
        """How many bytes the raw data has so far."""
        return os.fstat(self.raw.fileno()).st_size if self.raw else 0

    def add_waiting(self, chains: Iterable[Chain]) -> None:
        """Each waits from the start until it next runs. One without frames is only counted."""
        for chain in chains:
            self.reader.send("wait", self.start, *chain.words())

    def stop(self) -> None:
        self.end = self.end or time.monotonic_ns()
        self.sampler.stop()

    def profile(self, progress: Progress) -> Profile:
        self.stop()
        self.reader.send("finish", self.end)
        self.reader.receive("ended")
        self.drained = True
        result = Result(self.reader.receive("profile", on_progress=progress.update)[1])
        self.launched = set(result.fields["launched"])
        if result.fields["raw_error"]:
            self.raw_error = os.strerror(result.fields["raw_error"])
        profile = result.profile(None, self.view, self.start, self.end)
        failure = self.sampler.failure()
        if failure and not profile.samples:
            raise failure
        if failure:
            warn(failure)
            profile.truncated = True
        return profile


def name_chains(chains: Sequence[Chain]) -> list[Stack]:
    """Of running processes, in the same order. None of them can block this."""
    with contextlib.closing(Connection(["--timeline"])) as reader:
        for pid in dict.fromkeys(chain.pid for chain in chains):
            reader.send("scan", pid)
        for chain in chains:
            # Names need no look-up. The address 0 makes sure that each chain has a stack.
            addresses = [frame for frame in chain.kernel if isinstance(frame, int)]
            reader.send("chain", *chain._replace(kernel=addresses, user=[*chain.user, 0]).words())
        reader.send("finish", 0)
        result = Result(reader.receive("profile")[1])

    stacks = []
    for chain, (_, _, number) in zip(chains, result.fields["timeline"]):
        stack = result.stack(*result.fields["stacks"][number][3:])
        named = iter(stack.locations[:-1])
        kernel = [Location(frame, KERNEL) if isinstance(frame, str) else next(named)
                  for frame in chain.kernel]
        stacks.append(stack._replace(locations=(*kernel, *named)))
    return stacks
