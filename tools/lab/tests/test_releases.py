# SPDX-License-Identifier: GPL-2.0
"""The choice among Debian's kernels, as backports adds and drops them."""

import pytest

from lablib import releases
from lablib.cache import LabError


def whole(abi, flavour=""):
    return {f"linux-{piece}-{abi}{flavour}-amd64" for piece in ("image", "headers")}


def split(abi):
    return whole(abi) | {f"linux-{piece}-{abi}-amd64" for piece in ("binary", "modules", "base")}


def signed_only(abi):
    return {f"linux-{piece}-{abi}-amd64" for piece in ("image", "binary")}


STABLE = (whole("6.1.0-50") | whole("6.12.99+deb13") | whole("6.12.117+deb13")
          | {"linux-image-amd64", "linux-image-7.9.1+deb13-amd64-dbg"})


@pytest.mark.parametrize("backports, newest", [
    (split("7.2.12+deb13") | split("7.3.8+deb13"), "7.3"),
    (signed_only("7.3.8+deb13") | split("7.10+deb13") | split("7.9.3+deb13"), "7.10"),
    (split("7.3.8+deb13") | signed_only("7.4.1+deb13"), "7.3"),
    (signed_only("7.3.8+deb13"), "6.12"),
    (set(), "6.12"),
])
def test_newest_is_one_that_is_all_there(backports, newest):
    assert releases.newest_series(STABLE | backports) == newest


def test_series_gets_its_newest_release():
    assert releases.choose(STABLE, "6.12", "").uname == "6.12.117+deb13-amd64"
    assert releases.choose(STABLE, "6.1", "").uname == "6.1.0-50-amd64"


def test_flavour_gets_its_own_headers():
    rt = whole("6.12.117+deb13", "-rt") | {"linux-headers-6.12.117+deb13-common-rt"}
    assert set(releases.choose(STABLE | rt, "6.12", "-rt").packages) == rt


def test_release_with_modules_beats_a_newer_one_without():
    offered = {"linux-image-6.19.6+deb13-amd64"} | signed_only("6.19.14+deb13")
    release = releases.choose(offered, "6.19", "")
    assert (release.abi, release.has_headers) == ("6.19.6+deb13", False)


def test_unknown_series_names_the_others():
    with pytest.raises(LabError, match=r"no 5\.10\. It has: 6\.1, 6\.12$"):
        releases.choose(STABLE, "5.10", "")
