# SPDX-License-Identifier: GPL-2.0
"""Compare a chain with the truth."""

import enum
from collections import Counter
from collections.abc import Sequence

from runs import MAX_FRAMES
from truth import Truth

CUT_MARKER = 0xfff
# The C library starts a thread in this many frames, and keeps no frame pointer in them.
START_FRAMES = 3
AGREES = "true but for the start"


class Verdict(enum.StrEnum):
    EXACT = "exact"
    CUT = "cut"
    FALSE = "false"
    UNJUDGED = "unjudged"


class Flaw(enum.StrEnum):
    """What a chain that is not exact may be as well."""

    SHORTER = "shorter than by frame pointers"
    CUT_AT_ROOT = "cut at its root"


class Rest(enum.StrEnum):
    """What the frames between two markers are, if a chain has any."""

    TRUE = "true after the marker"
    FALSE = "false after the marker"


Finding = Verdict | Flaw | Rest


class Tally(Counter[str]):
    """Chains by verdict and by flaw, and those that agree with the truth."""

    @property
    def samples(self) -> int:
        return sum(self[verdict] for verdict in Verdict)

    @property
    def judged(self) -> int:
        return self.samples - self[Verdict.UNJUDGED]

    def percent(self, finding: str) -> float:
        return 100 * self[finding] / self.judged if self.judged else float("nan")


def true_length(callers: Sequence[int], truth: Truth) -> int:
    return next((n for n, (ours, true) in enumerate(zip(callers, truth.returns)) if ours != true),
                min(len(callers), len(truth.returns)))


def _may_end(truth: Truth, length: int) -> bool:
    """A runtime's own stack is a whole chain too, with or without the one that it left."""
    return length >= truth.called or (length > 0 and bool(truth.changes_stack[length - 1]))


def _holds(chain: Sequence[int], frames: Sequence[int]) -> bool:
    """Whether @chain has all of @frames, in their order."""
    rest = iter(chain)
    return all(frame in rest for frame in frames)


def judge(callers: Sequence[int], truth: Truth | None) -> list[Finding]:
    """The verdict on the frames before the first marker, then any other findings. Each frame
    must be the very return address, and a short chain must end in the marker."""
    if not truth or not truth.is_certain:
        return [Verdict.UNJUDGED]
    is_cut = CUT_MARKER in callers[-1:]
    established = callers.index(CUT_MARKER) if is_cut else len(callers)
    rest = callers[established + 1:-1]
    length = true_length(callers, truth)
    found: list[Finding]
    if length < established:
        found = [Verdict.FALSE]
    elif is_cut:
        found = [Verdict.CUT, *[Flaw.CUT_AT_ROOT] * (length >= truth.called)]
    else:
        found = [Verdict.EXACT if _may_end(truth, length) else Verdict.FALSE]
    # The sampled address and each marker take a place.
    stock = truth.returns[:min(truth.by_frame_pointer, MAX_FRAMES - 2 - bool(rest))]
    found += [Flaw.SHORTER] * (not _holds(callers, stock))
    if rest:
        found.append(Rest.TRUE if _holds(truth.returns[length:], rest) else Rest.FALSE)
    return found


def agrees(callers: Sequence[int], truth: Truth | None) -> bool:
    """Whether another method bears the truth out, in all that frame pointers could show."""
    if not truth or not truth.is_certain:
        return False
    return (judge(callers, truth)[0] is Verdict.EXACT or len(truth.returns) > 2 * START_FRAMES
            and true_length(callers, truth) >= len(truth.returns) - START_FRAMES)


def in_our_form(callers: Sequence[int], truth: Truth) -> list[int]:
    """Other methods have no marker, and some name the call and not what follows it."""
    frames = list(callers)
    while frames and frames[-1] in (0, 2**64 - 1):
        frames.pop()
    for n, (frame, call, end) in enumerate(zip(frames, truth.calls, truth.returns)):
        frames[n] = end if call - 1 <= frame <= end else frame
    return frames + [CUT_MARKER] * (not _may_end(truth, len(frames)))
