# SPDX-License-Identifier: GPL-2.0
"""The Debian roots: the chroots for all builds, and the guests' file systems.

The base root only ever has the packages of tools/lab/packages/base, which are
all that "make demo" installs. The test root is a copy of it with the others.
"""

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
PACKAGES = LAB / "packages"
ON_DEMAND = PACKAGES / "on-demand"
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
def _base_root() -> Path:
    return part("root-base", [SUITE, *KERNEL_SUITES], _bootstrap)


@functools.cache
def _test_root() -> Path:
    def copy(directory: Path) -> None:
        with locked(_base_root().name):
            step("copying the base root",
                 ["cp", "-a", "--reflink=auto", "-T", _base_root(), directory])

    return part("root-test", [_base_root().name], copy)


def inside(command: Sequence[str | Path], mounts: Mounts = {},
           cwd: str = "/", root: Path | None = None) -> Command:
    """The host command that runs @command in @root, by default the base root,
    with the cache at /lab and each of @mounts, guest path to host path, bound in."""
    result: Command = [
        "bwrap", "--die-with-parent", "--unshare-pid", "--cap-add", "ALL",
        "--bind", (root or _base_root()) / "fs", "/", "--dev", "/dev", "--proc", "/proc",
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
    with locked(_base_root().name):
        step("updating the package lists", inside(["apt-get", "update"]))


def _install(root: Path, package_list: Path) -> None:
    names = re.sub("#.*", "", package_list.read_text()).split()
    stamp = root / f"installed-{key(sorted(names))}"
    if stamp.exists():
        return
    with locked(root.name):
        if not stamp.exists():
            step(f"installing the {package_list.name} packages",
                 inside(["sh", "-ec", INSTALL, "sh", *names], root=root))
            stamp.touch()


def package_sets() -> list[str]:
    return ["base", "test", *sorted(path.name for path in ON_DEMAND.glob("*"))]


def largest_at_hand() -> str:
    return "test" if any(CACHE.glob("root-test@*")) else "base"


def install(package_set: str) -> Path:
    """Return a root that has @package_set, which is one of package_sets()."""
    _install(_base_root(), PACKAGES / "base")
    if package_set == "base":
        return _base_root()
    for path in sorted(filter(Path.is_file, PACKAGES.iterdir())):
        _install(_test_root(), path)
    if package_set != "test":
        _install(_test_root(), ON_DEMAND / package_set)
    return _test_root()


def pack(title: str, tree: Path, image: Path) -> None:
    """Turn a tree into a read-only disk for the guest."""
    step(f"packing {title}",
         inside(["mkfs.erofs", "--quiet", "-x-1", "-Enoinline_data",
                 "--exclude-regex=^(var/lib/apt/lists|usr/share/locale)/",
                 seen(image), seen(tree)]))


def image(root: Path) -> Path:
    """A root as a disk, which unlike 9p survives the guest's suspend."""
    def build(directory: Path) -> None:
        with locked(root.name):
            pack("the root", root / "fs", directory / "root.img")

    stamps = sorted(path.name for path in root.glob("installed-*"))
    return part("image", [root.name, *stamps], build) / "root.img"
