# SPDX-License-Identifier: GPL-2.0
"""One Debian root: the chroot for all builds, and the guest's file system."""

import functools
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .cache import CACHE, LAB, LabError, key, locked, part, step

SUITE = "trixie"
KERNEL_SUITES = ("bookworm", "trixie-backports")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
JOBS = f"-j{len(os.sched_getaffinity(0))}"

# An interrupted run can leave a package half unpacked, which dpkg marks with R.
INSTALL = """
    apt-get update
    broken=$(dpkg-query -Wf '${db:Status-Abbrev} ${Package}\\n' | sed -n 's/^..R //p')
    dpkg --configure -a || true
    apt-get install -y --fix-broken --reinstall $broken
    apt-get install -y "$@"
    apt-get clean
"""

Command = list[str | Path]
Mounts = Mapping[str, Path]


def _output(command: Sequence[str | Path]) -> str:
    return subprocess.run(command, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def _host_mirror() -> str:
    targets = _output(["apt-get", "indextargets", "--format", "$(REPO_URI)",
                       "Label: Debian", "Identifier: Packages"]).split()
    if not targets:
        raise LabError("apt knows no Debian mirror. The lab needs Debian 12 "
                       "or 13, after 'apt-get update'.")
    return targets[0]


def _bootstrap(directory: Path) -> None:
    step("updating the host's package lists", ["apt-get", "update"])
    mirror = _host_mirror()
    sources = [f"deb {mirror} {SUITE} main", f"deb-src {mirror} {SUITE} main"]
    inherited = re.findall(r"^Acquire::(?:https?::Proxy|Check-).*$",
                           _output(["apt-config", "dump"]), re.MULTILINE)
    # If it is killed, its mounts of /dev and /sys must not outlive it.
    step(f"bootstrapping Debian {SUITE}",
         ["unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=minbase",
          "--include=ca-certificates", "--dpkgopt=force-unsafe-io",
          '--aptopt=APT::Install-Recommends "false"',
          '--aptopt=APT::Sandbox::User "root"',
          '--aptopt=Acquire::Languages "none"',
          *(f"--aptopt={option}" for option in inherited),
          SUITE, directory / "fs", *sources])
    (directory / "fs/etc/apt/sources.list.d/kernels.list").write_text(
        "".join(f"deb {mirror} {suite} main\n" for suite in KERNEL_SUITES))
    no_daemons = directory / "fs/usr/sbin/policy-rc.d"
    no_daemons.write_text("#!/bin/sh\nexit 101\n")
    no_daemons.chmod(0o755)


@functools.cache
def _root() -> Path:
    return part("root", [SUITE, *KERNEL_SUITES], _bootstrap)


def inside(command: Sequence[str | Path], mounts: Mounts = {},
           cwd: str = "/") -> Command:
    """The host command that runs @command in the root, with the cache at
    /lab and each of @mounts, guest path to host path, bound in."""
    result: Command = [
        "bwrap", "--die-with-parent", "--unshare-pid", "--cap-add", "ALL",
        "--bind", _root() / "fs", "/", "--dev", "/dev", "--proc", "/proc",
        "--perms", "1777", "--tmpfs", "/tmp", "--bind", CACHE, "/lab",
        "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf",
        "--ro-bind-try", "/etc/hosts", "/etc/hosts",
        "--chdir", cwd, "--clearenv"]
    environment = {"PATH": PATH, "HOME": "/tmp", "LANG": "C.UTF-8",
                   "DEBIAN_FRONTEND": "noninteractive"}
    for name in ("http_proxy", "https_proxy", "TERM"):
        if name in os.environ:
            environment[name] = os.environ[name]
    for name, value in environment.items():
        result += ["--setenv", name, value]
    for target, source in mounts.items():
        result += ["--bind", source, target]
    return [*result, "--", *command]


def script(text: str, *arguments: str | Path, mounts: Mounts = {},
           cwd: str = "/") -> Command:
    return inside(["sh", "-ec", text, "sh", *arguments], mounts, cwd)


def output(command: Sequence[str | Path], mounts: Mounts = {}) -> str:
    return _output(inside(command, mounts))


def seen(path: Path) -> str:
    """Where a path of the cache lies inside the root."""
    return f"/lab/{path.relative_to(CACHE)}"


def update_package_lists() -> None:
    with locked("root"):
        step("updating the package lists", inside(["apt-get", "update"]))


def install(package_set: str) -> None:
    """Add the packages that tools/lab/packages/@package_set names."""
    text = (LAB / "packages" / package_set).read_text()
    names = re.sub("#.*", "", text).split()
    stamp = _root() / f"installed-{key(sorted(names))}"
    if stamp.exists():
        return
    with locked("root"):
        if not stamp.exists():
            step(f"installing the {package_set} packages",
                 script(INSTALL, *names))
            stamp.touch()


def install_all() -> None:
    for path in sorted((LAB / "packages").iterdir()):
        install(path.name)


def pack(title: str, tree: Path, image: Path) -> None:
    """Turn a tree into a read-only disk for the guest."""
    step(f"packing {title}",
         inside(["mkfs.erofs", "--quiet", "-x-1", "-Enoinline_data",
                 "--exclude-regex=^(var/lib/apt/lists|usr/share/locale)/",
                 seen(image), seen(tree)]))


def image() -> Path:
    """The root as a disk, which unlike 9p survives the guest's suspend."""
    def build(directory: Path) -> None:
        with locked("root"):
            pack("the root", _root() / "fs", directory / "root.img")

    stamps = sorted(path.name for path in _root().glob("installed-*"))
    return part("image", [_root().name, *stamps], build) / "root.img"
