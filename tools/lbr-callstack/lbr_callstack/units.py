# SPDX-License-Identifier: GPL-2.0
"""Show a weight in its unit."""

from __future__ import annotations

from .profile import Profile

# A scale and its name, from the largest down.
Units = list[tuple[int, str]]

TIME: Units = [(10**9, "s"), (10**6, "ms"), (10**3, "us"), (1, "ns")]


def units_of(profile: Profile) -> Units:
    return TIME if profile.in_nanoseconds else [(1, profile.kind.lstrip("@"))]


def amount(weight: int, units: Units) -> str:
    scale, name = next((unit for unit in units if weight >= unit[0]), units[-1])
    number = f"{weight / scale:,.2f}".rstrip("0").rstrip(".") if scale > 1 else f"{weight:,}"
    return f"{number} {name}".strip()
