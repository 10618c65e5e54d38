# SPDX-License-Identifier: GPL-2.0
"""Record and draw whole call chains, and check that this machine gives them."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path

from . import VERSION, Error, warn

# Each job is the module of that name, which has add_options(parser) and run(options).
JOBS = {
    "record": "profile a command, running processes or the whole machine",
    "stack": "show where each thread of a running process is now",
    "report": "draw a perf.data, folded stacks, or the text of perf script, bpftrace or BCC",
    "diff": "list and draw what grew and shrank between two profiles",
    "status": "say whether this user gets whole call chains, and if not, why",
    "label": "copy a profiler's output, with [cut] in place of the marker 0xfff",
    "fold": "turn the output of perf script, bpftrace or BCC into folded stacks",
    "collect": "write a pprof profile of the whole machine each minute, until stopped",
}
EXIT_INTERRUPTED = 130


def make_parser(chosen: str) -> argparse.ArgumentParser:
    """Only the @chosen job is imported, so that each needs no more than it uses."""
    parser = argparse.ArgumentParser(prog="lbr-callstack", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", dest="job", required=True)
    for name, summary in JOBS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            job = importlib.import_module(f".{name}", __package__)
            job.add_options(command)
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
