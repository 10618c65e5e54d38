# SPDX-License-Identifier: GPL-2.0
"""Usage: work.py SECONDS. Nine tenths of the work are in heavy()."""

import sys
import time


def heavy():
    state = 1
    for step in range(18000):
        state = (state * 7 + step) % 65521
    return state


def light():
    state = 1
    for step in range(2000):
        state = (state * 5 + step) % 65521
    return state


open("ready", "w").close()
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    heavy()
    light()
