# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack diff: list and draw what grew and what shrank between two profiles."""

from __future__ import annotations

import argparse
import functools
import io
import math
import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import Error, flame_graph, frames, heaviest, inputs, report
from .frames import Chain, Frame
from .output import Output
from .profile import Location, Profile
from .progress import Progress, printable
from .status import paragraph
from .units import Units, amount, units_of

LISTED, DRAWN = 10, 6
# Smaller changes than this share of the larger total are left out of the list.
NEGLIGIBLE = 0.002
# So are those within this many standard deviations of the noise that sampling itself makes.
DEVIATIONS = 3
# A share of cut chains that differs by this much moves weight between callers.
CUT_DIFFERENCE = 0.05
# If the typical function changes by this factor, the recordings probably differ in length.
COMMON_FACTOR = 1.25
# What differs between two builds or runs in the name of one function or thread: the compiler's
# clones, Rust's hash, V8's tier, and the thread's ID.
UNSTABLE = re.compile(r"(\.(isra|constprop|part|lto_priv|llvm)\.\d+)+$|::h[0-9a-f]{16}$|"
                      r"(?<=^JS:)[*~^+]| \(thread \d+\)$")


class Change(NamedTuple):
    name: str
    before: int
    after: int
    caption: str

    @property
    def growth(self) -> int:
        return self.after - self.before


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="BEFORE",
                        help="any input of 'report'; - is standard input")
    parser.add_argument("after", type=Path, metavar="AFTER", help="likewise")
    parser.add_argument("-n", "--normalize", action="store_true",
                        help="scale BEFORE to AFTER's total, for recordings of different lengths")
    inputs.add_options(parser)
    parser.add_argument("-o", "--output", type=Path, default="diff.svg", metavar="FILE",
                        help="the flame graph, or - for standard output (default: %(default)s)")
    report.add_picture_options(parser)


@functools.cache
def stable(name: str) -> str:
    return UNSTABLE.sub("", name)


@functools.cache
def stable_location(place: Location) -> Location:
    return place._replace(function=stable(place.function))


def comparable(profile: Profile, factor: float = 1) -> Profile:
    """With names that match across runs, and weights times @factor."""
    result = type(profile)(profile.event, truncated=profile.truncated)
    for stack, weight in profile.weights.items():
        result.add(stack._replace(locations=tuple(map(stable_location, stack.locations)), pid=0,
                                  tid=0), round(weight * factor), profile.samples[stack])
    return result


def total(profile: Profile) -> int:
    return sum(profile.weights.values())


def changes(before: Profile, after: Profile) -> list[Change]:
    """Of each function's own weight, from the largest down."""
    old, new = heaviest.tally(before), heaviest.tally(after)
    found = []
    for name in sorted(old.weights.keys() | new.weights.keys()):
        growth = new.weights[name] - old.weights[name]
        others = (new.others[name] - old.others[name] if growth > 0 else
                  old.others[name] - new.others[name])
        found.append(Change(name, old.weights[name], new.weights[name],
                            heaviest.caption(name, others, max(abs(growth), sum(others.values())))))
    return sorted(found, key=lambda change: -abs(change.growth))


def period(profile: Profile) -> float:
    """The mean weight of a sample, or 0 if weights were measured and not sampled, or may be."""
    is_sampled = profile.kind in ("cpu-clock", "task-clock") or "cycles" in profile.kind
    return total(profile) / sum(profile.samples.values()) if is_sampled else 0


def notable(found: list[Change], before: Profile, after: Profile) -> list[Change]:
    """A count of n samples varies by the root of n from one recording to the next."""
    least = NEGLIGIBLE * max(total(before), total(after))
    old, new = period(before), period(after)
    return [change for change in found if abs(change.growth) >= max(
        least, DEVIATIONS * math.sqrt(change.before * old + change.after * new))]


def signed(growth: int, units: Units) -> str:
    return "+-"[growth < 0] + amount(abs(growth), units)


def relative(before: int, after: int) -> str:
    return "new" if not before else "gone" if not after else f"{after / before - 1:+.0%}"


def listing(found: list[Change], units: Units) -> Iterator[str]:
    if not found:
        yield "No function's weight has changed by more than noise."
    for heading, sign in (("Grew", 1), ("Shrank", -1)):
        rows = [(signed(change.growth, units), relative(change.before, change.after),
                 amount(change.before, units), amount(change.after, units), change.caption)
                for change in found if change.growth * sign > 0][:LISTED]
        if rows:
            rows.insert(0, (heading, "", "Before", "After", "Function"))
            widths = [max(len(row[column]) for row in rows) for column in range(4)]
            yield ""
            for row in rows:
                yield "  ".join(["", *map(str.rjust, row, widths), row[-1]])


def cut_share(profile: Profile) -> float:
    return sum(weight for stack, weight in profile.weights.items()
               if stack.cut_at is not None) / (total(profile) or 1)


def common_factor(found: list[Change]) -> float:
    """By which the typical function has changed, among those that weigh enough to tell."""
    sums = [sum(change.before for change in found), sum(change.after for change in found)]
    factors = [change.after / change.before for change in found
               if change.before > sums[0] / 100 and change.after > sums[1] / 100]
    return statistics.median(factors) if len(factors) >= 3 else 1


def notes(before: Profile, after: Profile, found: list[Change], scaled: bool) -> Iterator[str]:
    factor = common_factor(found)
    if not scaled and not 1 / COMMON_FACTOR < factor < COMMON_FACTOR:
        yield (f"The typical function changed by a factor of {factor:.2f}, as when the recordings "
               "differ in length or load. --normalize compares shares of the total.")
    cuts = cut_share(before), cut_share(after)
    if abs(cuts[0] - cuts[1]) >= CUT_DIFFERENCE:
        yield (f"{cuts[0]:.0%} was in cut chains before, and {cuts[1]:.0%} after. In the picture "
               "that moves weight between [cut] and the true callers.")
    for name, profile in (("BEFORE", before), ("AFTER", after)):
        if profile.truncated:
            yield f"{name} is truncated, so its last samples are missing."
    changed = {change.name for change in found[:LISTED] if not change.before or not change.after}
    if any(not place.named and place.function in changed for profile in (before, after)
           for stack in profile.weights for place in stack.locations):
        yield ("Functions without symbols are named by their offset, which another build changes. "
               "Such a function shows as gone and as new.")


def matched_chains(before: Profile, after: Profile) -> list[Counter[Chain]]:
    """Frames match by name, since one input may be text that knows no files or kinds. Each gets
    the details that AFTER knows."""
    sides = [list(frames.chains(profile)) for profile in (before, after)]
    known = {frame.name: frame for side in sides for chain, _ in side for frame in chain
             if frame.kind != "unverified"}
    # Two builds of a program often have two names.
    roots = [{stack.command for stack in profile.weights} - {""}
             or {chain[0].name for chain, _ in side if chain}
             for profile, side in zip((before, after), sides)]
    renamed = None
    if len(roots[0]) == len(roots[1]) == 1 and roots[0] != roots[1]:
        renamed = Frame(" \u2192 ".join([*roots[0], *roots[1]]), "task")

    matched: list[Counter[Chain]] = [Counter(), Counter()]
    for counter, side in zip(matched, sides):
        for chain, weight in side:
            shared = [known.setdefault(frame.name, frame) for frame in chain]
            counter[tuple([renamed, *shared[1:]] if renamed else shared)] += weight
    return matched


def draw(before: Profile, after: Profile, found: list[Change], totals: str, units: Units,
         options: argparse.Namespace) -> bytes:
    listed = [flame_graph.Listed(
        change.name, change.growth / abs(found[0].growth),
        f"{signed(change.growth, units)} {relative(change.before, change.after):>6}",
        change.caption) for change in found[:DRAWN]]
    old, new = matched_chains(before, after)
    title = options.title or " \u2192 ".join(map(inputs.name_of, (options.before, options.after)))
    subtitle = f"{totals}. A frame's width is the sum of both." + " The largest changes:" * bool(
        listed)
    return flame_graph.render(flame_graph.Graph(title, subtitle, units, listed, new.items(),
                                                old.items(), options.min_width))


def read(path: Path, options: argparse.Namespace, progress: Progress) -> Profile:
    profile = inputs.read(path, options, progress)
    if not total(profile):
        raise Error(f"{inputs.name_of(path)} holds no samples with call chains.")
    return profile


def run(options: argparse.Namespace) -> int:
    if str(options.before) == str(options.after) == inputs.STANDARD_INPUT:
        options.usage_error("only one of BEFORE and AFTER can be standard input")
    output = Output(options.output, ("svg",))
    with Progress(options.quiet) as progress:
        before, after = (read(path, options, progress) for path in (options.before, options.after))
        # Folded stacks do not say what their unit is, so they take the other input's.
        units = units_of(after if after.event else before)
        scaled, remarks = options.normalize, []
        if before.event and units != units_of(before):
            scaled = True
            remarks.append(f"BEFORE counts {before.kind} and AFTER {after.kind}, so only their "
                           "shares can be compared.")
        totals = (f"{amount(total(after), units)}, to which BEFORE is scaled" if scaled else
                  f"{amount(total(before), units)} before, {amount(total(after), units)} after: "
                  f"{total(after) / total(before) - 1:+.1%}")
        before = comparable(before, total(after) / total(before) if scaled else 1)
        after = comparable(after)
        found = changes(before, after)
        remarks += notes(before, after, found, scaled)
        found = notable(found, before, after)

        progress.write("")
        lines = [totals, *listing(found, units), *[""] * bool(remarks),
                 *(line for remark in remarks for line in paragraph("Note:", remark))]
        print("\n".join(map(printable, lines)), flush=True,
              file=sys.stderr if output.is_stdout else sys.stdout)
        output.copy(io.BytesIO(draw(before, after, found, totals, units, options)))
        progress.step(f"Wrote {output.name}")
    return 0
