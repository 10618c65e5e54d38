# SPDX-License-Identifier: GPL-2.0
"""Record and draw whole call chains, and check that this machine gives them."""

import argparse
import importlib
import math
import os
import signal
import sys
from pathlib import Path

from . import VERSION, Error, warn
from .option_types import positive, seconds

# Each job is the module of that name, which has add_options(parser) and run(options).
JOBS = {
    "record": "profile a command, running processes or the whole machine",
    "report": "draw a perf.data, folded stacks, or the text of perf script, bpftrace or BCC",
    "diff": "list and draw what grew and shrank between two profiles",
    "status": "say whether this user gets whole call chains, and if not, why",
    "label": "copy a profiler's output, with [cut] in place of the marker 0xfff",
    "fold": "turn the output of perf script, bpftrace or BCC into folded stacks",
    "collect": "write a pprof profile of the whole machine each minute, until stopped",
}
EXIT_INTERRUPTED = 130


def add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", action="append", type=Path, metavar="FILE",
                        help="NAME.svg for a flame graph, NAME.folded for folded stacks, or "
                        "NAME.pb.gz for pprof; may be repeated (default: cpu.svg or off-cpu.svg)")
    parser.add_argument("--off-cpu", action="store_true",
                        help="weigh the time that threads spend waiting")
    parser.add_argument("--title", metavar="TEXT", help="the flame graph's heading")
    parser.add_argument("--min-width", type=positive, metavar="PIXELS",
                        help="leave narrower frames out of the flame graph")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress or summary")


def add_sampling(parser: argparse.ArgumentParser, frequency: str) -> None:
    parser.add_argument("--enable", action="store_true",
                        help="load the module, and turn its switch on while recording")
    parser.add_argument("-F", "--frequency", type=positive, metavar="HZ",
                        help=f"samples a second on each CPU (default: {frequency})")


def add_status(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--prometheus", action="store_true",
                      help="print metrics for node_exporter's textfile collector, and exit with 0")
    parser.epilog = "The exit status is 0 if the answer is yes, and 1 if it is no."


def add_collect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIRECTORY", help="where the profiles go")
    add_sampling(parser, "19")
    parser.add_argument("--interval", type=lambda text: math.ceil(seconds(text)), default=60,
                        metavar="TIME", help="the length of each profile (default: %(default)s)")
    parser.add_argument("--keep", type=positive, default=60, metavar="N",
                        help="delete all but the newest N profiles (default: %(default)s)")
    parser.add_argument("--exec", metavar="COMMAND", dest="hook",
                        help="a shell command to run for each profile, whose path is $1")


def make_parser(chosen: str) -> argparse.ArgumentParser:
    """Only the @chosen job is imported, so that each needs no more than it uses."""
    parser = argparse.ArgumentParser(prog="lbr-callstack", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", dest="job", required=True)
    for name, summary in JOBS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            job = importlib.import_module(f".{name}", __package__)
            (getattr(job, "add_options", None) or globals()[f"add_{name}"])(command)
            command.set_defaults(run=job.run)
    for each in (parser, *commands.choices.values()):
        each.add_argument("--version", action="version", version=f"lbr-callstack {VERSION}")
        each.set_defaults(usage_error=each.error)
    return parser


def main() -> int:
    options = make_parser("".join(sys.argv[1:2])).parse_args()
    if options.job in ("status", "label", "fold"):
        # End quietly under 'head', and outlive Ctrl-C on a profiler that prints as it exits.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGINT,
                      signal.SIG_IGN if Path("/dev/stdin").is_fifo() else signal.SIG_DFL)
    try:
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Error as error:
        warn(error)
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        # Python would try the write again as it exits, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1
