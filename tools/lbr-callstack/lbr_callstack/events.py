# SPDX-License-Identifier: GPL-2.0
"""Choose one of a recording's events, since their weights have different units."""

from __future__ import annotations

from collections import Counter

from . import Error, warn
from .perf_text import event_name


def choose(samples: Counter[str], wanted: str | None) -> str:
    names = [name for name, _ in samples.most_common()]
    if wanted is None:
        if len(names) > 1:
            warn(f"the input holds {len(names)} events, which do not add up. This is {names[0]}; "
                 f"--event picks another: {', '.join(names[1:])}")
        return names[0]

    wanted = event_name(wanted)
    matches = [wanted] if wanted in names else [
        name for name in names if name.startswith((f"{wanted}:", f"{wanted}/"))
        or name == f"@{wanted}"]
    if len(matches) != 1:
        raise Error(f"--event {wanted} must name one of the input's events: {', '.join(names)}"
                    if any(names) else "the input names no events. Add 'event' to the fields of "
                    "'perf script -F'.")
    return matches[0]
