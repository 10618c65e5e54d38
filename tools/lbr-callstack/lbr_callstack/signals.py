# SPDX-License-Identifier: GPL-2.0
"""Let Ctrl-C end a recording in good order."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Within this context, SIGINT, SIGTERM and SIGHUP are only added to the list."""
    received: list[int] = []
    # Under nohup, a hang-up stays ignored.
    numbers = [signal.SIGINT, signal.SIGTERM,
               *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
    for number in numbers:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        # From here on they abort by an exception, so that clean-ups still run.
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
