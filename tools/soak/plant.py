#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Plant each bug of bugs/ in a copy of the checkout, and see its test fail.

Above its diff, a patch names the command to run ("Run:") and the test that must
fail ("Fails:").
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tools/testing"))
import tap  # noqa: E402

BUGS = {path.stem: path for path in sorted(CHECKOUT.glob("tools/soak/bugs/*.patch"))}
LOGS = CHECKOUT / "build/planted-bugs"
EXIT_INTERRUPTED = 130


def field(patch: Path, name: str) -> str:
    found = re.search(f"^{name}: (.+)$", patch.read_text(), re.MULTILINE)
    return found[1] if found else sys.exit(f"{patch} has no line '{name}: ...'")


def apply(patch: Path, copy: Path, *options: str) -> bool:
    return not subprocess.call(["git", "apply", "-C1", *options, patch], cwd=copy)


def is_caught(patch: Path, copy: Path) -> bool:
    """A failure to build or to boot catches nothing."""
    if not apply(patch, copy):
        return False
    log = LOGS / f"{patch.stem}.log"
    with open(log, "w") as output:
        subprocess.call(shlex.split(field(patch, "Run")), cwd=copy, stdout=output, stderr=output)
    if not apply(patch, copy, "--reverse"):
        sys.exit(f"cannot take {patch} out again")
    return bool(re.search(rf"^ *not ok \d+ {re.escape(field(patch, 'Fails'))}$",
                          log.read_text(errors="replace"), re.MULTILINE))


def bug(name: str) -> Path:
    if name not in BUGS:
        raise argparse.ArgumentTypeError(f"'{name}' is not one of: {', '.join(BUGS)}")
    return BUGS[name]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The logs go to {LOGS}.")
    parser.add_argument("bugs", nargs="*", type=bug, metavar="BUG", help="(default: all)")
    parser.add_argument("--check", action="store_true", help="only see that the patches apply")
    options = parser.parse_args()
    patches = options.bugs or list(BUGS.values())
    if options.check:
        return tap.report(tap.Result(f"{patch.stem} applies", apply(patch, CHECKOUT, "--check"))
                          for patch in patches)

    LOGS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "checkout")
        shutil.copytree(CHECKOUT, copy, symlinks=True,
                        ignore=shutil.ignore_patterns(".git", "build"))
        return tap.report(tap.Result(f"{patch.stem} fails {field(patch, 'Fails')}",
                                     is_caught(patch, copy)) for patch in patches)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
