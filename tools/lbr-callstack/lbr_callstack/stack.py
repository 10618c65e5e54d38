# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack stack: where each thread of a process is now."""

from __future__ import annotations

import argparse
import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from . import Error, packages, processes, reader, switch, waiting, warn
from .machine import Machine
from .option_types import process_ids
from .processes import Task
from .profile import Kind, Location, Profile, Stack
from .progress import Progress, printable
from .runtimes import PerfMaps
from .signals import stop_requests

# In the order in which they are shown: the likeliest causes of a hang come first.
STATES = {"D": "in uninterruptible sleep", "R": "running", "T": "stopped",
          "t": "stopped by a debugger", "S": "sleeping"}
SAMPLING_SECONDS, SAMPLING_HZ = 0.2, 499
PERF_START_SECONDS = 20
THREADS_LISTED = 12
FUNCTION_COLUMNS = 44


class Sighting(NamedTuple):
    state: str
    # Innermost first. There are none if the thread kept changing between running and sleeping.
    locations: tuple[Location, ...]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pids", nargs="+", type=process_ids, metavar="PID",
                        help="a process, or one of its threads")
    parser.add_argument("--enable", action="store_true",
                        help="load the module and turn its switch on meanwhile")


def give_up(*_: object) -> None:
    raise Error("perf is stuck.")


def sample_running(threads: list[Task]) -> dict[int, Stack]:
    """A running thread has no saved registers, so give the commonest of a few samples of it."""
    packages.require([packages.PERF])
    # perf reads the process's memory map as it starts, and may meet a lock there.
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PERF_START_SECONDS)
    try:
        with reader.Recorder(["-e", "cpu-clock", "-F", str(SAMPLING_HZ), "-g", "-p",
                              ",".join({str(thread.pid) for thread in threads})]) as recorder:
            signal.alarm(0)
            time.sleep(SAMPLING_SECONDS)
            samples = recorder.profile(Progress(quiet=True)).samples
    finally:
        signal.alarm(0)
    wanted = {thread.tid for thread in threads}
    # Of each thread the last stays: the commonest whole chain, if it has one.
    ranked = sorted(samples, key=lambda stack: (stack.cut_at is None, samples[stack]))
    return {stack.tid: stack for stack in ranked if stack.tid in wanted}


def has_run(thread: Task) -> bool:
    now = processes.task(thread.tid)
    return now is not None and (now.state == "R" or now.switches != thread.switches)


def find_stacks(threads: list[Task]) -> dict[int, tuple[str, Stack]]:
    """The state and the stack, by the thread's ID."""
    pids = sorted({thread.pid for thread in threads})
    with waiting.Inspector() as inspector:
        sleepers = [sleeper for pid in pids for sleeper in
                    inspector.look([thread for thread in threads if thread.pid == pid])]
    stacks = reader.name_chains([sleeper.chain for sleeper in sleepers])
    found = {stack.tid: (sleeper.thread.state, stack) for sleeper, stack in zip(sleepers, stacks)}

    locked = list(filter(processes.is_locked, pids))
    for pid in locked:
        warn(f"the address space of process {pid} is locked, so its user chains are cut and "
             "have no names.")
    running = [thread for thread in threads
               if thread.tid not in found and thread.pid not in locked and has_run(thread)]
    try:
        sampled = sample_running(running) if running else {}
        found.update((tid, ("R", stack)) for tid, stack in sampled.items())
    except Error as error:
        warn(f"running threads have no chains: {error}")
    return found


def describe_frame(place: Location) -> str:
    where = os.path.basename(place.file) if place.named and place.kind is not Kind.CUT else ""
    if place.source:
        where = f"{place.source}:{place.line}{' (inlined)' * place.inlined}"
    return f"    {place.function:{FUNCTION_COLUMNS}} {where}".rstrip()


def describe_group(sighting: Sighting, threads: list[Task]) -> Iterator[str]:
    members = [f"{thread.tid} ({thread.name})" for thread in threads[:THREADS_LISTED]]
    if len(threads) > THREADS_LISTED:
        members.append(f"and {len(threads) - THREADS_LISTED} more")
    yield (f"{len(threads)} thread{'s' * (len(threads) > 1)} "
           f"{STATES.get(sighting.state, STATES['S'])}: {', '.join(members)}")
    yield from map(describe_frame, sighting.locations)
    if not sighting.locations:
        yield "    (no chain could be taken)"


def describe(threads: list[Task], found: dict[int, tuple[str, Stack]]) -> Iterator[str]:
    groups: dict[Sighting, list[Task]] = defaultdict(list)
    for thread in threads:
        state, stack = found.get(thread.tid, (thread.state, Stack("", "", ())))
        # Threads at different instructions of one line are alike.
        places = tuple(place._replace(offset=0) for place in stack.locations)
        groups[Sighting(state if state in STATES else "S", places)].append(thread)
    # Within a state, a lone thread says more than a pool of idle ones.
    for index, sighting in enumerate(sorted(
            groups, key=lambda each: (list(STATES).index(each.state), len(groups[each])))):
        yield from [""] * bool(index)
        yield from describe_group(sighting, groups[sighting])


def run(options: argparse.Namespace) -> int:
    pids = processes.existing(pid for word in options.pids for pid in word)
    if os.geteuid():
        raise Error("only root may see the chain of a thread that waits.")
    threads = []
    for pid in pids:
        its_threads = processes.threads(pid)
        if not its_threads:
            raise Error(f"process {pid} runs no program: it is a kernel thread, or has ended.")
        threads += its_threads
    machine = Machine()
    switch.check(machine, options.enable)
    reader.require()
    with stop_requests() as stops, switch.working(machine, options.enable, deep=True):
        found = find_stacks(threads)
    if stops:
        raise KeyboardInterrupt

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for line in describe(threads, found):
        print(printable(line))
    profile = Profile("")
    for _, stack in found.values():
        profile.add(stack, 1)
    for note in PerfMaps(may_ask=False).notes(profile, set()):
        warn(note)
    return 0
