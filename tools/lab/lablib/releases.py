# SPDX-License-Identifier: GPL-2.0
"""Which kernels Debian offers, and the packages that make up each."""

import re
from collections.abc import Iterable, Set
from typing import NamedTuple

from .cache import LabError

IMAGE = re.compile(r"linux-image-(?P<abi>(?P<series>\d+\.\d+)(?:\.\d+)?(?:\+deb[\d.]+|-\d+))"
                   r"(?P<flavour>-cloud|-rt|)-amd64")
STABLE = "6.12"


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version))]


class Release(NamedTuple):
    series: str
    abi: str
    flavour: str
    # Every package of Debian's whose name starts with "linux-".
    offered: Set[str]

    @property
    def uname(self) -> str:
        return f"{self.abi}{self.flavour}-amd64"

    def _has(self, piece: str) -> bool:
        return f"linux-{piece}-{self.uname}" in self.offered

    # Backports keeps the signed packages of an old series, and drops the others.
    @property
    def has_headers(self) -> bool:
        return self._has("headers")

    @property
    def has_modules(self) -> bool:
        return self._has("modules") or not self._has("binary")

    @property
    def packages(self) -> list[str]:
        wanted = {f"linux-{piece}-{self.uname}"
                  for piece in ("image", "binary", "modules", "base", "headers")}
        if self.has_headers:
            wanted |= {f"linux-headers-{self.abi}-common",
                       f"linux-headers-{self.abi}-common{self.flavour}",
                       f"linux-kbuild-{self.abi}", f"linux-kbuild-{self.series}"}
        # Only a newer perf than the root's asks for deferred unwinding.
        is_backport = _numbers(self.series) > _numbers(STABLE)
        return sorted(wanted & self.offered) + ["linux-perf/trixie-backports"] * is_backport


def _releases(offered: Set[str], flavour: str) -> list[Release]:
    return [Release(found["series"], found["abi"], flavour, offered)
            for found in map(IMAGE.fullmatch, offered)
            if found and found["flavour"] == flavour]


def _best(releases: Iterable[Release]) -> Release:
    """The newest of those that are most complete."""
    return max(releases, key=lambda release: (release.has_modules, release.has_headers,
                                              _numbers(release.abi)))


def newest_series(offered: Set[str]) -> str:
    return _best(_releases(offered, "")).series


def choose(offered: Set[str], series: str, flavour: str) -> Release:
    releases = _releases(offered, flavour)
    known = sorted({release.series for release in releases}, key=_numbers)
    if series not in known:
        raise LabError(f"--kernel: Debian has no {series}{flavour}. It has: "
                       + ", ".join(name + flavour for name in known))
    return _best(release for release in releases if release.series == series)
