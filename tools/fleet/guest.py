#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""In a guest whose clock counts instructions: measure collect, and print a line for each figure.

Usage: guest.py SPEED SECTION...
"""

import contextlib
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path += [str(CHECKOUT / "tools/lbr-callstack"), str(CHECKOUT / "tools/testing/user")]

GROUP = Path("/sys/fs/cgroup/collect")
MINUTE, FREQUENCY = 60, 19
# An interpreter's samples are spread over many addresses, in deep chains. It makes no system call.
BUSY = """
import difflib, json, re
text = [json.dumps({"id": n, "tags": [str(n * k) for k in range(9)]}) for n in range(60)]
while True:
    rows = sorted(map(json.loads, text), key=lambda row: row["tags"][-1])
    words = [re.sub(r"\\d+", lambda found: hex(int(found[0])), str(row)) for row in rows]
    difflib.SequenceMatcher(None, words[0], words[1]).ratio()
"""
# Every four seconds, a program that has never run before.
SHORT = """
    count=0
    while count=$((count + 1)); do
        cp /usr/bin/sha1sum /tmp/short-$count
        /tmp/short-$count /usr/bin/dash >/dev/null
        rm /tmp/short-$count
        sleep 4
    done
"""


@contextlib.contextmanager
def running(*command: str) -> Iterator[None]:
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def collecting(speed: int) -> Iterator[Path]:
    """It begins once the first profile is written, which is after all of the start-up."""
    directory = Path(tempfile.mkdtemp())
    with running("sh", "-c", f'echo 0 >{GROUP}/cgroup.procs; exec "$@"', "sh",
                 str(CHECKOUT / "tools/lbr-callstack/lbr-callstack"), "collect", "--enable",
                 f"--frequency={FREQUENCY * speed}", f"--interval={MINUTE / speed}",
                 str(directory)):
        while not any(directory.glob("cpu-*")):
            time.sleep(0.5)
        yield directory
    shutil.rmtree(directory)


def instructions(seconds: float, windows: int) -> list[int]:
    """In each window: all that the kernel runs, and what collect's processes run outside it."""
    text = subprocess.run(
        ["perf", "stat", "-a", "-x,", f"-I{seconds * 1000:.0f}", f"--interval-count={windows}",
         "-e", "instructions:k", "-e", "instructions:u", "-G", f",{GROUP.name}"],
        check=True, stderr=subprocess.PIPE, text=True).stderr
    counts = [int(count) if count.isdecimal() else 0
              for count in re.findall(r"^ *[\d.]+,([^,]+),", text, re.MULTILINE)]
    assert len(counts) >= 2 * windows and counts[0], text
    return [counts[2 * window] + counts[2 * window + 1] for window in range(windows)]


def memory(field: str) -> int:
    """Of all collect's processes, in bytes."""
    total = 0
    for pid in (GROUP / "cgroup.procs").read_text().split():
        with contextlib.suppress(OSError):
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(rf"^{field}: +(\d+)", text, re.MULTILINE))) * 1024
    return total


def samples_in(directory: Path) -> int:
    from lbr_callstack import pprof  # type: ignore[import-not-found]
    return int(pprof.read(max(directory.glob("cpu-*")).read_bytes()).samples.total())


def cost(name: str, speed: int, skipped: int) -> None:
    """Of two profiles after the first, less what the kernel runs in that time without collect."""
    [baseline] = instructions(MINUTE / speed / 2, 1)
    with collecting(speed) as directory:
        time.sleep(MINUTE / speed / 8)
        counts = instructions(MINUTE / speed, skipped + 2)[skipped:]
        print(name, *(count - 2 * baseline for count in counts))
        print(f"{name}-memory", memory("Rss"), memory("Pss"))
        print(f"{name}-samples", samples_in(directory))


def hour() -> None:
    with running("sh", "-c", SHORT), collecting(1):
        time.sleep(MINUTE / 2)
        sizes = []
        for _ in range(4):
            time.sleep(15 * MINUTE)
            sizes.append(memory("Rss"))
        print("hour-memory", *sizes)


def scale() -> None:
    """The reader and its workers alone, on the recordings that bench.py has made."""
    from recordings import collected_parts  # type: ignore[import-not-found]
    for path in sorted(Path("/mnt").glob("*.data"), key=os.path.getsize):
        data = path.read_bytes()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        parts = collected_parts(data)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"scale-{path.stem}", round(seconds * 1e9), len(parts))


def main() -> None:
    speed, sections = int(sys.argv[1]), sys.argv[2:]
    GROUP.mkdir()
    # Whether a huge page happens to be free would change the count by millions.
    Path("/sys/kernel/mm/transparent_hugepage/enabled").write_text("never")
    if "idle" in sections:
        # The minute in which 'perf stat' starts is not an idle one.
        cost("idle", 1, skipped=1)
    if "busy" in sections:
        with running("python3", "-c", BUSY):
            time.sleep(0.5)
            cost("busy", speed, skipped=0)
    if "hour" in sections:
        hour()
    if "scale" in sections:
        scale()


if __name__ == "__main__":
    main()
