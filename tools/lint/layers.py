#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Check that the module's includes point one way, and that its folders stay small."""

from __future__ import annotations

import argparse
import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tools/testing"))
import tap  # noqa: E402

MODULE = CHECKOUT / "arch/x86/events/intel/lbr_callstack"

# A file may include from its own layer and from those after it. It belongs to the last
# layer whose pattern matches its whole path.
LAYERS = (
    r"tests/.*",
    r"[^/]*",
    r"glue/[^/]*",
    r"perf/[^/]*",
    r"sample/[^/]*",
    r"files/[^/]*",
    r"lbr/[^/]*",
    r"unwind/[^/]*",
    r"unwind/runtimes/[^/]*",
    r"unwind/code/[^/]*",
    r"unwind/table/[^/]*",
    r"unwind/frame/[^/]*",
    r"unwind/x86/[^/]*",
    r"unwind/(unwind|memory|call)\.h",
    r"(deferred|state|stats|version)\.[ch]",
    r"compat[^/]*",
)
# Folders that others see through one header.
FACADES = {"lbr": "lbr/lbr.h"}
MAX_C_FILES = 16

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

Includes = dict[str, list[str]]


def read_includes(module: Path) -> Includes:
    """The module's own files that each of its files includes, as paths from its top."""
    files = {path: str(path.relative_to(module)) for path in sorted(module.rglob("*.[ch]"))
             if not path.name.endswith(".mod.c") and path.name != "features.h"}

    def included_by(path: Path) -> Iterator[str]:
        for name in INCLUDE.findall(path.read_text()):
            places = [(start / name).resolve() for start in (path.parent, module)]
            yield from [files[place] for place in places if place in files][:1]

    return {name: list(included_by(path)) for path, name in files.items()}


def layer_of(name: str) -> int | None:
    return max((index for index, pattern in enumerate(LAYERS) if re.fullmatch(pattern, name)),
               default=None)


def wrong_directions(includes: Includes) -> Iterator[str]:
    for name, headers in includes.items():
        layer = layer_of(name)
        if layer is None:
            yield f"{name} is in no layer of {Path(__file__).name}"
        for header in headers if layer else ():
            folder, inner = header.partition("/")[0], layer_of(header)
            if layer and inner is not None and inner < layer:
                yield f"{name} includes {header}, from a layer above it"
            elif header != FACADES.get(folder, header) and not name.startswith(f"{folder}/"):
                yield f"{name} includes {header}, and may include only {FACADES[folder]}"


def cycles(includes: Includes) -> Iterator[str]:
    """A C file and its header count as one, unless that is a whole folder's interface."""
    def unit(name: str) -> str:
        return name if name in (*FACADES.values(), "unwind/unwind.h") else name[:-2]

    uses: dict[str, set[str]] = defaultdict(set)
    for name, headers in includes.items():
        uses[unit(name)] |= {unit(header) for header in headers} - {unit(name)}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " > ".join(reversed(error.args[1]))


def crowded_folders(includes: Includes) -> Iterator[str]:
    counts = Counter(Path(name).parent for name in includes if name.endswith(".c"))
    for folder, count in counts.items():
        if count > MAX_C_FILES:
            yield f"{folder}/ has {count} C files, and may have {MAX_C_FILES}"


CHECKS = {
    "includes follow the layers": wrong_directions,
    "includes form no cycle": cycles,
    "folders are small": crowded_folders,
}


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    includes = read_includes(MODULE)
    problems = {name: "\n".join(check(includes)) for name, check in CHECKS.items()}
    return tap.report(tap.Result(name, not text, diagnostics=text)
                      for name, text in problems.items())


if __name__ == "__main__":
    sys.exit(main())
