# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack record: from a command line to a picture."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from . import Error, launcher, output, packages, processes, reader, report, switch, warn
from .machine import Machine
from .option_types import positive, process_ids, seconds
from .profile import OFF_CPU, WALL
from .progress import Progress
from .recording import FREQUENCY, MACHINE_FREQUENCY, Recording


def add_options(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument("-p", "--pid", type=process_ids, metavar="PID,...",
                        help="profile running processes and their descendants")
    target.add_argument("-a", "--all", action="store_true", help="profile the whole machine")
    parser.add_argument("--no-descendants", action="store_true",
                        help="leave out the descendants of PID or COMMAND")
    parser.add_argument("-d", "--duration", type=seconds, metavar="TIME",
                        help="stop after this time, such as 30, 500ms or 1m30s (default: when the "
                        "target ends, or on Ctrl-C)")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--off-cpu", dest="view", action="store_const", const=OFF_CPU, default="",
                      help="weigh the time that threads spend waiting")
    view.add_argument("--wall", dest="view", action="store_const", const=WALL,
                      help="weigh running and waiting together, by thread")
    report.add_output_options(parser)
    parser.add_argument("--enable", action="store_true",
                        help="load the module and turn its switch on, until the recording ends")
    parser.add_argument("--user", type=launcher.user,
                        help="run COMMAND as this user (default: the one who called sudo)")
    parser.add_argument("--no-perf-maps", action="store_true",
                        help="do not ask Python, Node.js, Java, .NET or Erlang for the names of "
                        "their functions")
    parser.add_argument("-F", "--frequency", type=positive, metavar="HZ",
                        help=f"samples a second on each CPU (default: {FREQUENCY}, or "
                        f"{MACHINE_FREQUENCY} with -a)")
    parser.add_argument("-e", "--event",
                        help="one of 'perf list' (default: cycles, or cpu-clock without a PMU)")
    parser.add_argument("--call-graph", choices=("fp", "lbr"), default="fp",
                        help="how perf asks for chains; the module answers both (default: fp)")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND ...",
                        help="run this and profile it; with -p or -a, record while it runs")


def check_options(options: argparse.Namespace) -> None:
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not (options.command or options.pid or options.all):
        options.usage_error("say what to profile: -- COMMAND, -p PID or -a")
    if options.view == OFF_CPU and (options.event or options.frequency
                                    or options.call_graph == "lbr"):
        options.usage_error("--off-cpu takes every context switch, so -e, -F and "
                            "--call-graph lbr do not apply")
    if options.view == WALL and (options.event or options.call_graph == "lbr"):
        options.usage_error("--wall takes a clock and every context switch, so -e and "
                            "--call-graph lbr do not apply")
    if options.all and options.no_descendants:
        options.usage_error("-a takes every process, so --no-descendants does not apply")
    if options.user and not options.command:
        options.usage_error("--user says who runs COMMAND, and there is none")
    options.pid = processes.existing(options.pid or ())


def check_rights(machine: Machine, options: argparse.Namespace) -> None:
    """perf would fall back to user mode alone, in which no context switch happens."""
    option, most = ("-a", 0) if options.all else (f"--{options.view}", 1)
    paranoid = machine.number("proc/sys/kernel/perf_event_paranoid") or 0
    if (options.all or options.view) and paranoid > most and not machine.may_monitor():
        raise Error(f"{option} needs root, or kernel.perf_event_paranoid at {most} or less. "
                    f"It is {paranoid}.")


def run(options: argparse.Namespace) -> int:
    check_options(options)
    machine = Machine()
    switch.check(machine, options.enable)
    check_rights(machine, options)
    outputs = report.prepare_outputs(options, default=f"{options.view or 'cpu'}.svg", raw=True)
    packages.require([packages.PERF])
    reader.require()

    with Progress(options.quiet) as progress, tempfile.TemporaryDirectory(
            prefix="lbr-callstack-") as directory:
        recording, raw = Recording(machine, options, outputs, progress), Path(directory, "raw")
        try:
            with open(raw, "wb") as file:
                profile = recording.make(file)
        except BaseException:
            if recording.has_begun:
                warn(output.rescue(raw, options.view))
            raise
        if not profile.samples:
            recording.remove_litter()
            hint = ([] if options.view or recording.notes else
                    ["The target ended too soon, or mostly waits: try a higher -F, or --wall."])
            raise Error("\n".join(["no sample was taken, so nothing was written.", *hint,
                                   *recording.notes]))
        report.deliver(profile, outputs, options, progress, subject=recording.subject,
                       notes=recording.notes, raw=raw, ring_depth=recording.ring_depth,
                       max_stack=recording.max_stack)
        recording.remove_litter()
    return recording.status if recording.status >= 0 else 128 - recording.status
