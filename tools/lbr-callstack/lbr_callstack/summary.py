# SPDX-License-Identifier: GPL-2.0
"""The lines that end record and report: what weighs most, and how far to trust the profile."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import heaviest
from .frames import thread_name
from .profile import GENERATED, KERNEL, WALL, Kind, Profile, Stack
from .progress import printable
from .status import paragraph
from .text_profile import Totals
from .units import TIME, amount, units_of

ROWS_SHOWN = 8
FILES_SHOWN = 3
# Below this share of a command's weight, cut chains need no remedy.
NEGLIGIBLE = 0.01
# Below this share of the weight, functions without names need none.
FEW_UNNAMED = 0.05
# A chain's limit counts the marker, and may count the words that set the user's frames apart.
LIMIT_SLACK = 2

TOO_DEEP = ("Chains are deeper than the limit of {} frames. Raise it with "
            "'sudo sysctl kernel.perf_event_max_stack={}'.")
RING_TOO_SMALL = ("Chains are deeper than the ring. Leave out '--call-graph lbr', or set the "
                  "module's parameter deep_records.")
IN_GENERATED = "Turn on frame pointers in the runtime that generates the code, if it can keep them."
# By a file that only that runtime has.
FRAME_POINTER_FLAGS = {"libjvm.so": "Start Java with -XX:+PreserveFramePointer.",
                       "beam.smp": "Start Erlang with '+JPperf true', which keeps frame pointers."}
NO_TABLE = ("{} has code without an unwind table. Build it with -fasynchronous-unwind-tables, or "
            "give its assembly .cfi directives.")
OTHER = ("Record for longer: chains can be cut until the module has read a file's unwind table. "
         "If the share stays, 'lbr-callstack status' gives the reasons.")
TRUNCATED = "The recording is truncated, so its last samples are missing."


class Limits(NamedTuple):
    """On the depth of chains, while they were recorded."""
    max_stack: int
    # 0 unless the ring limited them.
    ring_depth: int = 0


def depth(stack: Stack) -> int:
    return sum(not place.inlined for place in stack.locations)


def user_depth(stack: Stack) -> int:
    return sum(place.file != KERNEL and not place.inlined for place in stack.locations)


def diagnose(profile: Profile, stack: Stack, limits: Limits) -> tuple[str, str]:
    """The file in which a chain was cut, and what to do."""
    file = stack.locations[stack.cut_at - 1].file if stack.cut_at else KERNEL
    where = {KERNEL: "", GENERATED: "generated code"}.get(file, file)
    # A marker in mid-chain was not put there by a limit, whatever follows it.
    if stack.cut_at == len(stack.locations) - 1:
        if depth(stack) >= limits.max_stack - LIMIT_SLACK:
            return where, TOO_DEEP.format(limits.max_stack, max(1024, 2 * limits.max_stack))
        if limits.ring_depth and user_depth(stack) >= limits.ring_depth:
            return where, RING_TOO_SMALL
    if file == GENERATED:
        return where, IN_GENERATED
    return where, NO_TABLE.format(file) if file in profile.without_tables else OTHER


def frame_pointer_advice(profile: Profile, command: str) -> str:
    processes = {stack.pid for stack in profile.samples if stack.command == command}
    names = {os.path.basename(place.file) for stack in profile.samples
             if stack.command == command or stack.pid and stack.pid in processes
             for place in stack.locations}
    return next((FRAME_POINTER_FLAGS[name] for name in FRAME_POINTER_FLAGS if name in names),
                IN_GENERATED)


def describe_cuts(profile: Profile, limits: Limits) -> tuple[list[str], list[str]]:
    """A table by command, and the remedies."""
    samples: Counter[str] = Counter()
    cuts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    weights: Counter[str] = Counter()
    cut_weights: Counter[str] = Counter()
    for stack, count in profile.samples.items():
        if count and user_depth(stack):
            samples[stack.command] += count
            weights[stack.command] += profile.weights[stack]
            if stack.cut_at is not None:
                cut_weights[stack.command] += profile.weights[stack]
                cuts[stack.command][diagnose(profile, stack, limits)] += count

    # Those with the most cut chains come first, then the busiest.
    commands = sorted(samples, key=lambda name: (-sum(cuts[name].values()), -samples[name]))
    column = "Weight" if isinstance(profile, Totals) else "Samples"
    lines, remedies = [f"  {'Command':16} {column:>9} {'Cut':>7}"] * bool(commands), []
    for command in commands[:ROWS_SHOWN]:
        share = sum(cuts[command].values()) / samples[command]
        line = f"  {command or '(any)':16} {samples[command]:9,} {share:7.1%}"
        for (file, remedy), _ in cuts[command].most_common(1):
            line += f"  most in {file}" * bool(file)
            # By weight, since perf begins with many samples of very short periods.
            if cut_weights[command] >= NEGLIGIBLE * weights[command]:
                remedies.append(frame_pointer_advice(profile, command) if remedy == IN_GENERATED
                                else remedy)
        lines.append(line)
    others = commands[ROWS_SHOWN:]
    if others:
        total = sum(samples[name] for name in others)
        cut = sum(sum(cuts[name].values()) for name in others)
        lines.append(f"  {f'({len(others)} more)':16} {total:9,} {cut / total:7.1%}")
    return lines, list(dict.fromkeys(remedies))


def describe_threads(profile: Profile) -> Iterator[str]:
    running: Counter[str] = Counter()
    waiting: Counter[str] = Counter()
    functions: dict[str, heaviest.Tally] = defaultdict(heaviest.Tally)
    for stack, charge, weight in heaviest.charges(profile):
        (waiting if stack.waiting else running)[thread_name(stack)] += weight
        functions[thread_name(stack)].add(charge, weight)
    threads = sorted(functions, key=lambda name: (-running[name], -waiting[name]))
    width = max(map(len, threads[:ROWS_SHOWN]), default=0)
    yield f"  {'Thread':{width}} {'Running':>10} {'Waiting':>10}  Most in"
    for name in threads[:ROWS_SHOWN]:
        most = "".join(heaviest.shorten(function.name) for function in functions[name].heaviest(1))
        yield (f"  {name:{width}} {amount(running[name], TIME) if running[name] else '-':>10} "
               f"{amount(waiting[name], TIME) if waiting[name] else '-':>10}  {most}")
    if len(threads) > ROWS_SHOWN:
        yield f"  ({len(threads) - ROWS_SHOWN} more)"


def looks_unaided(profile: Profile) -> bool:
    """The kernel's own walk ends, with no marker, where the frame pointers do."""
    short = total = 0
    for stack, count in profile.samples.items():
        frames = user_depth(stack)
        if frames:
            total += count
            short += count * (frames <= 2 and stack.cut_at is None)
    return 2 * short > total


def some(names: list[str]) -> str:
    more = len(names) - FILES_SHOWN
    return ", ".join(names[:FILES_SHOWN]) + f" and {more} more" * (more > 0)


def notes_on_names(profile: Profile, unnamed: Counter[str], advise_maps: bool) -> Iterator[str]:
    """@unnamed has, by file, the weight of the functions without a name that answer for any."""
    total = sum(profile.weights.values())
    weighty = [file for file, weight in unnamed.most_common() if weight >= FEW_UNNAMED * total]
    stripped = [os.path.basename(file) for file in weighty
                if file in profile.stripped and file not in profile.unread]
    if stripped:
        yield (f"Functions without symbols in {some(stripped)} are named by file and offset. For "
               "their names, install debug symbols, or set DEBUGINFOD_URLS.")
    if KERNEL in weighty:
        yield "The kernel's functions have no names, since this user may not see its addresses."
    if GENERATED in weighty and advise_maps and not profile.refused_maps:
        yield (f"{unnamed[GENERATED] / total:.0%} is in generated code that no /tmp/perf-PID.map "
               "names. 'lbr-callstack record' asks the runtimes that it starts for one.")

    unread: Counter[str] = Counter()
    for stack, weight in profile.weights.items() if profile.unread else ():
        for file in profile.unread.keys() & {place.file for place in stack.locations}:
            unread[file] += weight
    by_reason = defaultdict(list)
    for file, weight in unread.most_common():
        if weight >= NEGLIGIBLE * total:
            by_reason[profile.unread[file]].append(file)
    for reason, files in by_reason.items():
        yield f"{some(files)} gave no names: {'it' if len(files) == 1 else 'each'} {reason}."
    for pid, reason in list(profile.refused_maps.items())[:FILES_SHOWN]:
        yield f"The perf map of process {pid} was not used: it {reason}."


def notes_on_chains(profile: Profile) -> Iterator[str]:
    if profile.truncated:
        yield TRUNCATED
    if not isinstance(profile, Totals) and looks_unaided(profile):
        yield ("Most chains end within two frames and have no marker, as when the switch is off or "
               "the program is a 32-bit one.")
    continued = sum(count for stack, count in profile.samples.items()
                    if stack.cut_at not in (None, len(stack.locations) - 1))
    total = sum(profile.samples.values())
    if continued and continued >= NEGLIGIBLE * total:
        yield (f"{continued / total:.0%} of the chains go on by frame pointers where they were "
               "cut. Between two [cut] frames, callers may be missing.")


def extent(profile: Profile) -> str:
    """How much was measured."""
    if isinstance(profile, Totals):
        total = amount(sum(profile.weights.values()), units_of(profile))
        return f"{len(profile.weights):,} stacks that weigh {total}"
    return (f"{sum(profile.samples.values()):,} samples" + f" of {profile.event}" * bool(
        profile.event) + f" in {profile.duration:.1f} s" * bool(profile.duration))


def describe(profile: Profile, limits: Limits, notes: Iterable[str] | None = None) -> Iterator[str]:
    """@notes are what only the recording command knows, such as how it treated the runtimes."""
    yield extent(profile) + (", truncated" if profile.truncated else
                             f", {profile.lost:,} lost" * (not isinstance(profile, Totals)))
    table, remedies = describe_cuts(profile, limits)
    yield from table
    if profile.kind == WALL:
        yield from describe_threads(profile)

    functions = heaviest.Tally()
    unnamed: Counter[str] = Counter()
    for _, charge, weight in heaviest.charges(profile):
        functions.add(charge, weight)
        if not charge.place.named and charge.place.kind is not Kind.CUT and weight:
            unnamed[charge.place.file] += weight
    yield "Heaviest functions:"
    total = sum(profile.weights.values())
    for function in functions.heaviest():
        yield f"  {function.weight / total:6.1%}  {function.caption}"

    if profile.lost:
        remedies.append("perf could not keep up. Take fewer samples, with a lower -F or fewer "
                        "processes.")
    for remedy in remedies:
        yield from paragraph("To do:", printable(remedy))
    for note in (*(notes or ()), *notes_on_chains(profile),
                 *notes_on_names(profile, unnamed, advise_maps=notes is None)):
        yield from paragraph("Note:", printable(note))
