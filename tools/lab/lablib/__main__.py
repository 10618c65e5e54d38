# SPDX-License-Identifier: GPL-2.0
"""The lab's command line."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import bochs, cpus, guest, kernels, module, qemu, root
from .cache import CHECKOUT, LabError, say

EXIT_INTERRUPTED = 130

PARTS: dict[str, Callable[[], object]] = {
    "test-packages": lambda: root.install("test"),
    "qemu": qemu.binary,
    "linux-source": kernels.source,
}


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def _directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a directory")
    return Path(text).resolve()


def _build(options: argparse.Namespace) -> int:
    root.install("base")
    for name in options.part:
        if name in PARTS:
            PARTS[name]()
        else:
            module.layer(kernels.find(name))
    return 0


def _run(options: argparse.Namespace) -> int:
    chosen = root.install(options.packages)
    mounts = {"/src": CHECKOUT, "/linux": kernels.source()}
    settings = []
    if options.kernel:
        kernel = kernels.find(options.kernel)
        mounts |= kernel.mounts
        settings.append(f"KERNELDIR={kernel.headers}")
    if options.share:
        mounts["/mnt"] = options.share
    return subprocess.run(root.inside(["env", *settings, *options.command],
                                      mounts, "/src", chosen)).returncode


def _add_guest_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernel", default="6.12",
        help=f"{kernels.NAMES}, or a kernel build directory "
        "(default: %(default)s)")
    add("--timeout", type=_positive, default=1800, metavar="SECONDS",
        help="for the guest, not for builds (default: %(default)s)")
    add("--console", type=Path, metavar="FILE",
        help="keep the kernel's console output")


def _add_vm_options(parser: argparse.ArgumentParser) -> None:
    _add_guest_options(parser)
    add = parser.add_argument
    add("--cpu", default="skylake", type=str.lower, choices=cpus.NAMES,
        help="none has no PMU (default: %(default)s)")
    add("--packages", choices=root.package_sets(), default=root.largest_at_hand(),
        help="what the guest has (default: test if that is installed, or else base)")
    add("--smp", type=_positive, default=2, metavar="N",
        help="CPUs (default: %(default)s)")
    add("--nodes", type=_positive, default=1, metavar="N",
        help="NUMA nodes, among which the CPUs and the memory are split (default: %(default)s)")
    add("--paging", type=int, choices=(4, 5), default=4,
        help="levels of page tables (default: %(default)s)")
    add("--defaults", action="store_true",
        help="keep the kernel's mitigations, NMI watchdog and throttling of perf")
    add("--share", type=_directory, metavar="DIR",
        help="writable at /mnt, the working directory")
    add("--no-module", action="store_true",
        help="neither install nor load the module")
    add("--no-load", action="store_true",
        help="install the module, but do not load it")
    add("--model", action="append", default=[], metavar="KEY=VALUE",
        help="a switch of the CPU model; may be repeated")
    add("--icount", action="store_true",
        help="let the guest's clock count instructions; runs one CPU at a "
        "time")
    add("--suspends", action="store_true",
        help="COMMAND suspends the guest; its output comes when it has ended")
    add("--append", action="append", default=[], metavar="ARGUMENT",
        help="add to the kernel's command line, as in pti=on or "
        "lbr_callstack.lbr=off")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/lab/lab")
    actions = parser.add_subparsers(required=True, dest="action")

    vm = actions.add_parser(
        "vm", prog="tools/lab/vm", help="run a command in a guest",
        description="Build what is missing, boot a guest, load the module "
        "and run COMMAND as root. The checkout is at /src, read-only.",
        epilog="The exit status is COMMAND's, 124 after a time-out, or 125 "
        "if the lab failed or the guest's kernel warned.")
    vm.set_defaults(handler=guest.run_command)
    _add_vm_options(vm)

    cet = actions.add_parser(
        "bochs", help="run a command in Bochs, which has CET and no PMU",
        description="Boot a guest that has only busybox and the module, and run COMMAND as root.",
        epilog=vm.epilog)
    cet.set_defaults(handler=bochs.run_command)
    _add_guest_options(cet)
    cet.add_argument("--share", type=_directory, metavar="DIR", required=True,
                     help="copied to /mnt, the working directory")

    run = actions.add_parser(
        "run", help="run a compiler or linter in the Debian root, with the "
        "checkout at /src and Linux's source at /linux")
    run.set_defaults(handler=_run)
    run.add_argument("--kernel", help="set KERNELDIR to this one's headers")
    run.add_argument("--packages", choices=root.package_sets(), default="test",
                     help="what the root has (default: %(default)s)")
    run.add_argument("--share", type=_directory, metavar="DIR",
                     help="writable at /mnt")

    for action in (vm, cet, run):
        action.add_argument("command", nargs="+", metavar="COMMAND")

    build = actions.add_parser("build", help="build parts ahead of their use")
    build.set_defaults(handler=_build)
    build.add_argument("part", nargs="+", help=f"{', '.join(PARTS)}, or a "
                       "kernel, which includes the module")
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        return int(options.handler(options))
    except LabError as error:
        say(str(error))
        return error.status
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


sys.exit(main())
