# SPDX-License-Identifier: GPL-2.0
"""Say on standard error what is going on."""

from __future__ import annotations

import contextlib
import os
import sys
import time

ERASE_LINE = "\r\033[K"
SECONDS_BETWEEN_UPDATES = 0.5


def printable(text: str) -> str:
    """Any user can choose a command's or a symbol's name, escape sequences included."""
    return text if text.isprintable() else "".join(
        character if character.isprintable() else "\ufffd" for character in text)


class Progress:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.live = not quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.shown = False
        self.updated = 0.0

    def write(self, text: str) -> None:
        # The terminal may have hung up, and the result is still to be written.
        with contextlib.suppress(OSError):
            print(ERASE_LINE * self.shown + text, end="", file=sys.stderr, flush=True)
        self.shown = False

    def step(self, text: str) -> None:
        """A line that stays."""
        if not self.quiet:
            self.write(f"{printable(text)}\n")

    def update(self, text: str) -> None:
        """A line that the next one replaces. Only a terminal gets it."""
        if self.live and time.monotonic() - self.updated >= SECONDS_BETWEEN_UPDATES:
            self.write(f"{text}\r")
            self.shown, self.updated = True, time.monotonic()

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.write("")
