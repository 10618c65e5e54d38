# SPDX-License-Identifier: GPL-2.0
"""The lines that end record and report: how far the profile can be trusted."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator

from . import CUT
from .profile import GENERATED, KERNEL, Profile, Stack
from .status import paragraph

COMMANDS_SHOWN = 8
# Below this share of a command's samples, cut chains need no remedy.
NEGLIGIBLE = 0.01
# A chain's limit counts the marker, and may count the words that set the user's frames apart.
LIMIT_SLACK = 2

TOO_DEEP = ("Chains are deeper than the limit. Raise it with "
            "'sudo sysctl kernel.perf_event_max_stack=1024'.")
RING_TOO_SMALL = ("Chains are deeper than the ring. Leave out '--call-graph lbr', or set the "
                  "module's parameter deep_records.")
IN_GENERATED = ("Turn on frame pointers in the runtime that generates the code, as with "
                "'java -XX:+PreserveFramePointer'.")
NO_TABLE = ("{} has code without an unwind table. Build it with -fasynchronous-unwind-tables, or "
            "give its assembly .cfi directives.")
OTHER = ("Record for longer: chains can be cut until the module has read a file's unwind table. "
         "If the share stays, 'lbr-callstack status' gives the reasons.")


def user_depth(stack: Stack) -> int:
    return sum(place.file != KERNEL for place in stack.locations)


def diagnose(profile: Profile, stack: Stack, max_stack: int, ring_depth: int) -> tuple[str, str]:
    """The file in which a chain was cut, and what to do."""
    file = stack.locations[-2].file if user_depth(stack) > 1 else "no file"
    if len(stack.locations) >= max_stack - LIMIT_SLACK:
        return file, TOO_DEEP
    if ring_depth and user_depth(stack) >= ring_depth:
        return file, RING_TOO_SMALL
    if file == GENERATED:
        return "generated code", IN_GENERATED
    return file, NO_TABLE.format(file) if file in profile.without_tables else OTHER


def describe_cuts(profile: Profile, max_stack: int, ring_depth: int) -> Iterator[str]:
    samples: Counter[str] = Counter()
    cuts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for stack, count in profile.samples.items():
        if user_depth(stack):
            samples[stack.command] += count
        if stack.locations[-1].function == CUT:
            cuts[stack.command][diagnose(profile, stack, max_stack, ring_depth)] += count

    # Those with the most cut chains come first, then the busiest.
    commands = sorted(samples, key=lambda name: (-sum(cuts[name].values()), -samples[name]))
    remedies = []
    if commands:
        yield f"  {'Command':16} {'Samples':>9} {'Cut':>7}"
    for command in commands[:COMMANDS_SHOWN]:
        share = sum(cuts[command].values()) / samples[command]
        line = f"  {command:16} {samples[command]:9,} {share:7.1%}"
        for (file, remedy), _ in cuts[command].most_common(1):
            line += f"  most in {file}"
            remedies += [remedy] * (share >= NEGLIGIBLE)
        yield line
    others = commands[COMMANDS_SHOWN:]
    if others:
        total = sum(samples[name] for name in others)
        cut = sum(sum(cuts[name].values()) for name in others)
        yield f"  {f'({len(others)} more)':16} {total:9,} {cut / total:7.1%}"
    for remedy in dict.fromkeys(remedies):
        yield from paragraph("To do:", remedy)


def looks_unaided(profile: Profile) -> bool:
    """The kernel's own walk ends, with no marker, where the frame pointers do."""
    short = total = 0
    for stack, count in profile.samples.items():
        if user_depth(stack):
            total += count
            short += count * (user_depth(stack) <= 2 and stack.locations[-1].function != CUT)
    return 2 * short > total


def describe(profile: Profile, max_stack: int, ring_depth: int = 0) -> Iterator[str]:
    """@ring_depth is 0 unless it limited the chains."""
    yield (f"{sum(profile.samples.values()):,} samples of {profile.event} in "
           f"{profile.duration:.1f} s, {profile.lost:,} lost")
    yield from describe_cuts(profile, max_stack, ring_depth)
    if profile.lost:
        yield from paragraph("To do:", "perf could not keep up. Take fewer samples, with a lower "
                             "-F or fewer processes.")
    if looks_unaided(profile):
        yield from paragraph("Note:", "Most chains end within two frames and have no marker, as "
                             "when the switch is off or the program is a 32-bit one.")
    if profile.stripped:
        samples: Counter[str] = Counter()
        for stack, count in profile.samples.items():
            for file in profile.stripped.intersection(place.file for place in stack.locations):
                samples[os.path.basename(file)] += count
        names = [name for name, _ in samples.most_common()]
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        yield from paragraph("Note:", f"Functions without symbols in {', '.join(names[:3])}{more} "
                             "are named by file and offset. For their names, install debug "
                             "symbols, or install debuginfod and set DEBUGINFOD_URLS.")
