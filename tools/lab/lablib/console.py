# SPDX-License-Identifier: GPL-2.0
"""A guest's console: find the kernel's complaints in it, and keep it if something went wrong."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .cache import LabError

TROUBLE = re.compile(
    r"(^|\] )WARNING:|BUG:|Oops|Kernel panic|UBSAN:|Call Trace:|unchecked MSR access"
    r"|detected stall|blocked for more than|NMI received for unknown reason", re.MULTILINE)

# The kernel prints a stack trace when it kills a task for its cgroup's limit, which tests provoke.
# Such a report gives the cgroup's usage. That of a whole machine without memory does not.
CGROUP_OOM_KILL = re.compile(
    r"invoked oom-killer:.*\n(?:(?!.*(?:invoked oom-killer|Mem-Info)).*\n)*?.*memory: usage \d+kB")


def check(text: str) -> None:
    """Fail if the kernel has reported trouble."""
    text = CGROUP_OOM_KILL.sub(lambda report: report[0].replace("Call Trace:", "Stack:", 1), text)
    if trouble := TROUBLE.search(text):
        start = text.rfind("\n", 0, max(trouble.start() - 500, 0)) + 1
        raise LabError("the guest's kernel reported trouble:\n" + text[start:start + 16000])


@contextlib.contextmanager
def kept(console: Path, copy: Path | None) -> Iterator[None]:
    """When the guest has ended, save @console as @copy. If the guest went wrong, also add it to
    the file that $LBR_LAB_FAILED_CONSOLE names, since one suite may boot several guests."""
    console.touch()
    try:
        yield
    except LabError:
        if failed := os.environ.get("LBR_LAB_FAILED_CONSOLE"):
            with open(failed, "ab") as file:
                file.write(console.read_bytes())
        raise
    finally:
        if copy:
            copy.write_bytes(console.read_bytes())
