# SPDX-License-Identifier: GPL-2.0
"""Make profiles in a guest, and find the chains in them: perf's own, or replayed."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import inputs
import profiles
import truth
from runs import Run
from truth import Truth
from verdicts import CUT_MARKER, Verdict, judge_other, judge_ours

CHECKOUT = Path(__file__).resolve().parents[2]
REPLAY = "build/accuracy/objects/replay"
SECONDS_A_RUN = 120
# The names of enum lbr_cs_end.
ENDS = ("whole", "too deep", "no rule", "missing page", "bad stack", "low address", "budget",
        "no context")


class Chain(NamedTuple):
    """@method is "ours", "fp", "lbr", "stitched" or "dwarf"."""

    run: Run
    method: str
    ip: int
    callers: Sequence[int]
    truth: Truth | None
    end: str = ""

    @property
    def verdict(self) -> Verdict:
        return (judge_ours if self.method == "ours" else judge_other)(self.callers, self.truth)


def _lab(*arguments: str | Path, plan: str | None = None) -> str:
    return subprocess.run([CHECKOUT / "tools/lab/lab", *arguments], check=True, text=True,
                          input=plan, stdout=subprocess.PIPE).stdout


def record(directory: Path, runs: Sequence[Run], cpu: str, memory: bool) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    inputs.write(directory / "inputs")
    names = [str(run) for run in runs]
    _lab("build", "test-packages")
    _lab("vm", f"--cpu={cpu}", "--smp=1", f"--model=truth={'memory' if memory else 'chains'}",
         *([] if any(run.methods == "ours" for run in runs) else ["--no-module"]),
         f"--timeout={SECONDS_A_RUN * (len(runs) + 1)}", f"--share={directory}", "--",
         "python3", "-B", "/src/tools/accuracy/guest.py", *names)
    _lab("run", f"--share={directory}", "--", "sh", "-ec", profiles.CONVERT, "sh", *names)


def reported(directory: Path, runs: Sequence[Run]) -> Iterator[Chain]:
    truths = truth.read(directory / "truth")
    for run in runs:
        samples = profiles.samples(directory / f"{run}.txt")
        if run.methods == "ring":
            samples += [sample._replace(method="stitched")
                        for sample in profiles.samples(directory / f"{run}.stitched")]
        for sample in samples:
            yield Chain(run, "ours" if run.methods == "ours" else sample.method,
                        sample.registers[0], sample.callers, truths.get(sample.registers))


def replayed(directory: Path, runs: Sequence[Run], forget_every: int = 0) -> Iterator[Chain]:
    """@runs are in the order in which they were recorded."""
    truths = truth.read(directory / "truth")
    plan, pending = [], []
    last = -1
    for run in runs:
        profile = directory / f"{run}.txt"
        plan.append("restart\n")
        plan += [f"file {start:x} {size:x} {offset:x} {path}\n"
                 for start, size, offset, path in profiles.mappings(profile)]
        found = sorted({truths[sample.registers].number: sample
                        for sample in profiles.samples(profile)
                        # Without ASLR, an earlier run may have had the same registers.
                        if sample.registers in truths
                        and truths[sample.registers].number > last}.items())
        # The stack that a process starts on is its highest.
        start_stack: dict[int, int] = defaultdict(int)
        for _, sample in found:
            start_stack[sample.pid] = max(start_stack[sample.pid],
                                          truths[sample.registers].first_sp)
        for number, sample in found:
            if forget_every and number % forget_every == 0:
                plan.append("forget\n")
            plan.append(f"sample {number:x} {sample.pid:x} {start_stack[sample.pid]:x}\n")
            pending.append((run, sample.registers))
            last = number

    output = _lab("run", f"--share={directory}", "--", "sh", "-ec",
                  f"make -s -j2 -f tools/accuracy/Makefile </dev/null; {REPLAY} /mnt/truth",
                  plan="".join(plan))
    for (run, registers), line in zip(pending, output.splitlines(), strict=True):
        end, *callers = (int(word, 16) for word in line.split())
        yield Chain(run, "ours", registers[0], callers + [CUT_MARKER] * bool(end),
                    truths[registers], ENDS[end])
