# SPDX-License-Identifier: GPL-2.0
"""Record and draw whole call chains, and check that this machine gives them."""

import argparse
import importlib
import os
import re
import signal
import sys
from pathlib import Path
from typing import List

from . import VERSION, Error, warn

SUMMARIES = {
    "record": "profile a command, running processes or the whole machine",
    "report": "make a flame graph, folded stacks or a pprof profile from a perf.data",
    "status": "say whether this user gets whole call chains, and if not, why",
    "label": "copy a profiler's output, with [cut] in place of the marker 0xfff",
    "fold": "turn the output of 'perf script' or bpftrace into stacks for flamegraph.pl",
    "collect": "write a pprof profile of the whole machine each minute, until stopped",
}
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
EXIT_INTERRUPTED = 130


def positive(text: str) -> int:
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,8}\s*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    found = re.fullmatch(r"([0-9]{0,9}\.?[0-9]{1,9}) ?([smh]?)", text.strip())
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 30, 0.5s or 2m")
    return float(found[1]) * UNITS[found[2]]


def process_ids(text: str) -> List[int]:
    """As pidof and pgrep print them."""
    return [positive(word) for word in re.findall(r"[^\s,]+", text) or [text]]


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


def add_record(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument("-p", "--pid", type=process_ids, metavar="PID,...",
                        help="profile running processes")
    target.add_argument("-a", "--all", action="store_true", help="profile the whole machine")
    parser.add_argument("-d", "--duration", type=seconds, metavar="SECONDS",
                        help="stop after this time (default: when the target ends, or on Ctrl-C)")
    add_outputs(parser)
    add_sampling(parser, "499, or 99 with -a")
    parser.add_argument("-e", "--event",
                        help="one of 'perf list' (default: cycles, or cpu-clock without a PMU)")
    parser.add_argument("--call-graph", choices=("fp", "lbr"), default="fp",
                        help="how perf asks for chains; the module answers both (default: fp)")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND ...",
                        help="run this and profile it; with -p or -a, record while it runs")


def add_report(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-i", "--input", type=Path, metavar="FILE", help="default: perf.data")
    source.add_argument("data", nargs="?", type=Path, metavar="FILE", help="the same as -i")
    add_outputs(parser)
    parser.add_argument("-e", "--event", help="which of several events to show")


def add_status(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--prometheus", action="store_true",
                      help="print metrics for node_exporter's textfile collector, and exit with 0")
    parser.epilog = "The exit status is 0 if the answer is yes, and 1 if it is no."


def add_label(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", type=argparse.FileType("rb"),
                        metavar="FILE", help="default: standard input")


def add_fold(parser: argparse.ArgumentParser) -> None:
    add_label(parser)
    parser.add_argument("-e", "--event", help="which of several events, or maps, to fold")


def add_collect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIRECTORY", help="where the profiles go")
    add_sampling(parser, "19")
    parser.add_argument("--interval", type=positive, default=60, metavar="SECONDS",
                        help="the length of each profile (default: %(default)s)")
    parser.add_argument("--keep", type=positive, default=60, metavar="N",
                        help="delete all but the newest N profiles (default: %(default)s)")
    parser.add_argument("--exec", metavar="COMMAND", dest="hook",
                        help="a shell command to run for each profile, whose path is $1")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lbr-callstack", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", dest="job")
    commands.required = True
    for name, add_arguments in (("record", add_record), ("report", add_report),
                                ("status", add_status), ("label", add_label),
                                ("fold", add_fold), ("collect", add_collect)):
        add_arguments(commands.add_parser(name, help=SUMMARIES[name], description=SUMMARIES[name]))
    for each in (parser, *commands.choices.values()):
        each.add_argument("--version", action="version", version=f"lbr-callstack {VERSION}")
        each.set_defaults(usage_error=each.error)
    return parser


def main() -> int:
    options = make_parser().parse_args()
    if options.job in ("status", "label", "fold"):
        # End quietly under 'head', and outlive Ctrl-C on a profiler that prints as it exits.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGINT,
                      signal.SIG_IGN if Path("/dev/stdin").is_fifo() else signal.SIG_DFL)
    try:
        # Only now, so that each job needs no more than it uses.
        status: int = importlib.import_module(f".{options.job}", __package__).run(options)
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
