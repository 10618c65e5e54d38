# SPDX-License-Identifier: GPL-2.0
"""Made-up profiles, for the tests of what the command writes and shows."""

import random
import xml.etree.ElementTree as ElementTree
from pathlib import Path

from common import COMMAND, sh
from lbr_callstack import CUT
from lbr_callstack.profile import GENERATED, KERNEL, Location, Profile, Sample, Stack

MS = 1_000_000
MARKER = Location(CUT, "")
HOSTILE_NAMES = ("vector<int>::at", "A\\');alert(1)//", 'a&b"</title><script>alert(1)</script>',
                 "]]></script><img src='x' onerror='alert(1)'/>", "step 2", "é" * 300, "__proto__")


def command(arguments, status=0, stdin=""):
    return sh(f"'{COMMAND}' {arguments}", status, stdin)


def native(name, file="/bin/p", **details):
    return Location(name, file, **details)


def libc(name, **details):
    return Location(name, "/lib/libc.so.6", **details)


def kernel(name):
    return Location(name, KERNEL)


def generated(name):
    return Location(name, GENERATED)


def stack(*calls, command="p", **details):
    """@calls are outermost first. A string is a function of the program."""
    return Stack(command, "", tuple(native(call) if isinstance(call, str) else call
                                    for call in reversed(calls)), **details)


def profile(*weighted, event="cpu-clock", **details):
    """Of pairs of a stack and its samples, which take a millisecond each."""
    result = Profile(event, **details)
    for each, count in weighted:
        result.add(each, count * MS, count)
    return result


def wall_profile():
    """Thread 11 works for 30 ms and then waits for 70. Thread 12 waits throughout."""
    worker, logger = {"command": "worker", "tid": 11}, {"command": "logger", "tid": 12}
    process = {"pid": 11, "process": "worker"}
    asleep = (kernel("entry_SYSCALL_64"), kernel("schedule"))
    work = stack("main", "serve", "compute", **worker, **process)
    result = Profile("wall", duration=0.1, timeline=[
        Sample(0, 100 * MS, stack("log", libc("read"), *asleep, waiting=True, **logger, **process)),
        *(Sample(time * MS, MS, work) for time in range(30)),
        Sample(30 * MS, 70 * MS, stack("main", "serve", libc("pthread_mutex_lock"),
                                       libc("futex_wait"), *asleep, waiting=True, **worker,
                                       **process))])
    for sample in result.timeline:
        result.add(sample.stack, sample.weight)
    return result


def script_profile():
    """As Python's: the heavy stack is 125 frames deep, and a light one is far deeper."""
    def calls(*names):
        return [frame for name in names for frame in (
            *map(native, ("call", "method", "vectorcall", "dispatch")),
            generated(f"py::{name}"), native("evaluate"))]
    outer = ("_start", "main", *calls(*(f"layer{number}" for number in range(19))))
    return profile((stack(*outer, *calls("guilty")), 850), (stack(*outer, *calls("innocent")), 140),
                   (stack("_start", "main", *calls(*["import"] * 50)), 10))


def many_stacks(count):
    """Folded stacks, 10 to 40 frames deep, that part more and more towards their ends."""
    chance, stacks = random.Random(1), set()
    while len(stacks) < count:
        number, names = 0, ["server"]
        for depth in range(chance.randint(10, 40)):
            number = (number * 31 + 1 + int(chance.expovariate(8 / (depth + 1)))) % 20011
            names.append(f"module{number % 97}::function{number}")
        stacks.add(";".join(names))
    return "".join(f"{each} {chance.randint(1, 9)}\n" for each in sorted(stacks))


def frames_of(picture):
    """Of an SVG's text or file, as it shows without its script: each frame's title, box and label.
    """
    root = ElementTree.fromstring(picture if isinstance(picture, bytes) else
                                  Path(picture).read_bytes())
    return [{"title": group.findtext("{*}title"), "label": group.findtext("{*}text"),
             "fill": group.find("{*}rect").get("fill"),
             **{key: float(group.find("{*}rect").get(key))
                for key in ("x", "y", "width", "height")}}
            for group in root.find("{*}g[@id='frames']")]


def frame_named(frames, name):
    [found] = [frame for frame in frames if frame["title"].startswith(f"{name} (")]
    return found
