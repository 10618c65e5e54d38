# SPDX-License-Identifier: GPL-2.0
"""lbr-callstack fold: a line for each distinct stack, with its weight."""

from __future__ import annotations

import argparse
import sys

from . import frames, label, text_profile


def add_options(parser: argparse.ArgumentParser) -> None:
    label.add_options(parser)
    parser.add_argument("-e", "--event", help="which of several events, or maps, to fold")


def run(options: argparse.Namespace) -> int:
    profile = text_profile.read(label.source(options), options.event)
    sys.stdout.buffer.write(frames.render_folded(profile))
    return 0
