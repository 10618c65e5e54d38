# SPDX-License-Identifier: GPL-2.0
"""The kinds of value that several jobs take on the command line."""

from __future__ import annotations

import argparse
import re

UNIT_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
NUMBER = r"[0-9]{1,9}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}"
TIME_PART = re.compile(rf"({NUMBER}) *({'|'.join(sorted(UNIT_SECONDS, key=len, reverse=True))}) *")


def positive(text: str) -> int:
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,8}\s*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    """A number of seconds, or a sum of parts that each have a unit."""
    time = text.strip().lower()
    if re.fullmatch(NUMBER, time):
        time += "s"
    total = sum(float(number) * UNIT_SECONDS[unit] for number, unit in TIME_PART.findall(time))
    if TIME_PART.sub("", time) or not total:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 30, 500ms or 1m30s")
    return total


def process_ids(text: str) -> list[int]:
    """As pidof and pgrep print them."""
    return list(dict.fromkeys(positive(word) for word in re.findall(r"[^\s,]+", text) or [text]))
