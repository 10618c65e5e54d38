#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Count what 'lbr-callstack collect' costs, in the lab. Prints one TAP test for each limit."""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path += [f"{CHECKOUT}/tools/{name}" for name in ("testing", "testing/user", "lbr-callstack")]
import tap  # noqa: E402
from recordings import Recording  # type: ignore[import-not-found]  # noqa: E402

SECTIONS = ("idle", "busy", "hour", "scale")
MILLION = 1_000_000
MOST_IDLE, MOST_BUSY, MOST_MEMORY = 32 * MILLION, 100 * MILLION, 55 * MILLION
# What may pass for flat, and for linear.
MOST_GROWTH, MOST_DISPROPORTION = MILLION, 1.25
SAMPLES_OF_A_CPU = 19 * 60
CPUS = (64, 640)
DEPTH, CALL_SITES, CODE_SIZE = 20, 20_000, 1 << 20
# In seconds: later than the guest's clock will ever show.
FUTURE = 1e6

Figures = dict[str, list[int]]


def make_recording(path: Path, cpus: int) -> None:
    """The worst case: no two stacks are the same."""
    draw, recording = random.Random(cpus), Recording()
    recording.mapping(FUTURE, 1, 0, 8 * CODE_SIZE, "/usr/bin/bash", has_inode=False)
    sites = draw.sample(range(CODE_SIZE // 4, CODE_SIZE), CALL_SITES)
    for count in range(cpus * SAMPLES_OF_A_CPU):
        recording.sample(FUTURE + count / 1e4, 1, draw.choices(sites, k=DEPTH))
        if not count % 1000:
            recording.end_round()
    recording.save(path)


def measure(sections: list[str], speed: int) -> Figures:
    with tempfile.TemporaryDirectory() as share:
        for cpus in CPUS if "scale" in sections else ():
            make_recording(Path(share, f"{cpus}.data"), cpus)
        text = subprocess.run(
            [CHECKOUT / "tools/lab/vm", "--icount", "--smp", "1", "--timeout", "7200", "--share",
             share, "--", "python3", "/src/tools/fleet/guest.py", str(speed), *sections],
            check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: list(map(int, values)) for name, *values in map(str.split, text.splitlines())}


def at_most(what: str, values: list[int], limit: int, unit: str) -> tap.Result:
    shown = " and ".join(f"{value / MILLION:.1f}" for value in values)
    return tap.Result(f"{what}: {shown} {unit}, at most {limit // MILLION}", max(values) <= limit)


def judge(figures: Figures, speed: int) -> Iterator[tap.Result]:
    if "idle" in figures:
        yield at_most("an idle minute", figures["idle"], MOST_IDLE, "million instructions")
    if "busy" in figures:
        # At a higher speed, the wake-ups of each second of the minute would be missing.
        extra = max(figures["idle"]) if speed > 1 else 0
        yield at_most("a minute of one busy CPU", [count + extra for count in figures["busy"]],
                      MOST_BUSY, "million instructions")
        [samples] = figures["busy-samples"]
        yield tap.Result(f"that profile has {samples} samples, of {SAMPLES_OF_A_CPU}",
                         abs(samples / SAMPLES_OF_A_CPU - 1) < 0.05)
        yield at_most("resident and proportional memory", figures["busy-memory"], MOST_MEMORY, "MB")
    if "hour-memory" in figures:
        sizes = figures["hour-memory"]
        yield at_most("memory at each quarter of an hour", sizes, MOST_MEMORY, "MB")
        yield at_most("its growth", [sizes[-1] - sizes[0]], MOST_GROWTH, "MB")
    if f"scale-{CPUS[0]}" in figures:
        few, many = (figures[f"scale-{cpus}"][0] // (cpus * SAMPLES_OF_A_CPU) for cpus in CPUS)
        yield tap.Result(f"the reader's instructions for a sample: {few} with {CPUS[0]} busy CPUs, "
                         f"{many} with {CPUS[1]}", many <= few * MOST_DISPROPORTION)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", action="append", choices=SECTIONS,
                        help="may be repeated (default: all)")
    parser.add_argument("--speed", type=int, default=10, metavar="N",
                        help="take a busy minute's samples in an Nth of a minute, and add the cost "
                        "of an idle one; 1 emulates whole minutes (default: %(default)s)")
    options = parser.parse_args()
    sections = options.section or list(SECTIONS)
    try:
        figures = measure([*sections, *["idle"] * ("busy" in sections)], options.speed)
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: the guest exited with status {error.returncode}")
    return tap.report(judge(figures, options.speed))


if __name__ == "__main__":
    sys.exit(main())
