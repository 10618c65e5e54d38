# SPDX-License-Identifier: GPL-2.0
"""Let Ctrl-C end a recording in good order."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Iterator

# One Ctrl-C can arrive twice, from the terminal and from sudo.
REPEAT_SECONDS = 1


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Within this context, SIGINT, SIGTERM and SIGHUP are only added to the list.

    A second Ctrl-C aborts, so that there is a way out if perf hangs.
    """
    received: list[int] = []
    times: list[float] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        times.append(time.monotonic())
        if number == signal.SIGINT and times[-1] - times[0] > REPEAT_SECONDS:
            raise KeyboardInterrupt

    # Under nohup, a hang-up stays ignored.
    numbers = [signal.SIGINT, signal.SIGTERM,
               *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
    for number in numbers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        # From here on they abort by an exception, so that clean-ups still run.
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
