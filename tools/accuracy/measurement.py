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
from verdicts import CUT_MARKER, Finding, in_our_form, judge

CHECKOUT = Path(__file__).resolve().parents[2]
REPLAY = "build/accuracy/objects/replay"
PROGRAMS = CHECKOUT / "build/accuracy/programs"
SECONDS_A_RUN = 600
# Unpack packages, with those that they need and the root lacks.
UNPACK = """
    mkdir -p /tmp/debs/partial
    apt-get install -y -qq --no-install-recommends --download-only -o Debug::NoLocking=1 \\
        -o Dir::Cache::archives=/tmp/debs "$@"
    for deb in /tmp/debs/*.deb; do dpkg-deb --extract "$deb" /mnt/inputs/root; done
    rm -rf /mnt/inputs/root/usr/include /mnt/inputs/root/usr/share/doc
"""
# The names of enum lbr_cs_end.
ENDS = ("whole", "too deep", "no rule", "missing page", "bad stack", "low address", "budget",
        "no context")


class Chain(NamedTuple):
    """@method is one of runs.METHODS for the module, or "fp", "lbr", "stitched" or "dwarf"."""

    run: Run
    method: str
    profile: Path
    ip: int
    callers: Sequence[int]
    truth: Truth | None
    end: str = ""

    @property
    def findings(self) -> list[Finding]:
        return judge(self.callers, self.truth)


def _lab(*arguments: str | Path, plan: str | None = None) -> str:
    return subprocess.run([CHECKOUT / "tools/lab/lab", *arguments], check=True, text=True,
                          input=plan, stdout=subprocess.PIPE).stdout


def record(directory: Path, runs: Sequence[Run], cpu: str, memory: bool = False,
           rounds: int = 1, millions: int = 150) -> None:
    """In one guest, so all @runs need the same machine."""
    shutil.rmtree(directory, ignore_errors=True)
    _lab("run", "--", "make", "-s", "-f", "tools/accuracy/programs/Makefile")
    inputs.write(directory / "inputs", PROGRAMS)
    packages = {package for run in runs for package in run.workload.packages}
    if packages:
        _lab("run", f"--share={directory}", "--", "sh", "-ec", UNPACK, "sh", *sorted(packages))
    names = [str(run) for run in runs]
    _lab("vm", f"--cpu={cpu}", *runs[0].machine,
         f"--model=truth={'memory' if memory else 'chains'}",
         *([] if any(run.method.lbr for run in runs) else ["--no-module"]),
         f"--timeout={SECONDS_A_RUN * (len(runs) + 1)}", f"--share={directory}", "--",
         "python3", "-B", "/src/tools/accuracy/guest.py", str(rounds), str(millions), *names)
    _lab("run", f"--share={directory}", "--", "sh", "-ec", profiles.CONVERT, "sh", *names)


def _paired(directory: Path, runs: Sequence[Run], suffix: str = "txt"
            ) -> list[tuple[Run, profiles.Sample, Truth | None]]:
    """@runs are in the order in which they were recorded."""
    samples = [(run, sample) for run in runs
               for sample in profiles.samples(directory / f"{run}.{suffix}")]
    truths = truth.pair(directory / "truth", [sample.registers for _, sample in samples])
    return [(run, sample, true) for (run, sample), true in zip(samples, truths)]


def reported(directory: Path, runs: Sequence[Run]) -> Iterator[Chain]:
    stitched = [(run, sample._replace(method="stitched"), true)
                for run, sample, true in _paired(directory, runs, "stitched")]
    for run, (_, method, registers, callers), true in _paired(directory, runs) + stitched:
        if run.method.lbr:
            method = run.methods
        elif true:
            callers = in_our_form(callers, true)
        yield Chain(run, method, directory / f"{run}.txt", registers[0], callers, true)


def replayed(directory: Path, runs: Sequence[Run], has_ring: bool = True, every: int = 1,
             forget_every: int = 0, settings: Sequence[str] = ()) -> Iterator[Chain]:
    """@settings are lines for the replay program, such as "tables 0"."""
    paired = _paired(directory, runs)
    plan, pending = [f"{line}\n" for line in settings], []
    last = -1
    for run in runs:
        profile = directory / f"{run}.txt"
        plan.append("restart\n" if has_ring else "restart\nring 0\n")
        plan += [f"file {start:x} {size:x} {offset:x} {path.replace('/tmp/', '/mnt/', 1)}\n"
                 for start, size, offset, path in profiles.mappings(profile)]
        # Without ASLR, an earlier run may have had the same registers.
        found = sorted({true.number: (sample, true) for each, sample, true in paired
                        if each == run and true and true.number > last}.items())
        # The stack that a process starts on is its highest.
        start_stack: dict[int, int] = defaultdict(int)
        for _, (sample, true) in found:
            start_stack[sample.pid] = max(start_stack[sample.pid], true.first_sp)
        for number, (sample, true) in found[::every]:
            if forget_every and number % forget_every == 0:
                plan.append("forget\n")
            plan.append(f"sample {number:x} {sample.pid:x} {start_stack[sample.pid]:x}\n")
            pending.append(Chain(run, "ours" if has_ring else "no-lbr", profile,
                                 sample.registers[0], [], true))
            last = number

    output = _lab("run", f"--share={directory}", "--", "sh", "-ec",
                  f"make -s -j2 -f tools/accuracy/Makefile </dev/null; {REPLAY} /mnt/truth",
                  plan="".join(plan))
    for chain, line in zip(pending, output.splitlines(), strict=True):
        end, *callers = (int(word, 16) for word in line.split())
        yield chain._replace(callers=callers + [CUT_MARKER] * bool(end), end=ENDS[end])
