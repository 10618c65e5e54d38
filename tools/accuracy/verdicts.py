# SPDX-License-Identifier: GPL-2.0
"""Compare a chain with the truth."""

import enum
from collections import Counter
from collections.abc import Sequence

from truth import Truth

CUT_MARKER = 0xfff


class Verdict(enum.Enum):
    EXACT = "exact"
    CUT = "cut"
    FALSE = "false"
    UNJUDGED = "unjudged"


class Tally(Counter[Verdict]):
    @property
    def judged(self) -> int:
        return self.total() - self[Verdict.UNJUDGED]

    def percent(self, verdict: Verdict) -> float:
        return 100 * self[verdict] / self.judged if self.judged else float("nan")


def _may_end(truth: Truth, length: int) -> bool:
    """A runtime's own stack is a whole chain too, with or without the one that it left."""
    return length == len(truth.returns) or (length > 0 and bool(truth.changes_stack[length - 1]))


def judge_ours(callers: Sequence[int], truth: Truth | None) -> Verdict:
    """Each frame must be the very return address, and a short chain must end in the marker."""
    if not truth or not truth.is_certain:
        return Verdict.UNJUDGED
    is_cut = CUT_MARKER in callers[-1:]
    frames = list(callers[:-1] if is_cut else callers)
    if frames != list(truth.returns[:len(frames)]):
        return Verdict.FALSE
    if is_cut:
        return Verdict.CUT
    return Verdict.EXACT if _may_end(truth, len(frames)) else Verdict.FALSE


def judge_other(callers: Sequence[int], truth: Truth | None) -> Verdict:
    """Other methods have no marker, and some name the call and not what follows it."""
    if not truth or not truth.is_certain:
        return Verdict.UNJUDGED
    frames = list(callers)
    while frames and frames[-1] in (0, 2**64 - 1):
        frames.pop()
    if len(frames) > len(truth.returns) or not all(
            call - 1 <= frame <= end
            for frame, call, end in zip(frames, truth.calls, truth.returns)):
        return Verdict.FALSE
    return Verdict.EXACT if _may_end(truth, len(frames)) else Verdict.CUT
