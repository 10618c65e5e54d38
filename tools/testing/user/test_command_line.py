# SPDX-License-Identifier: GPL-2.0
"""The command line: its values as people type them, and its man page."""

import argparse
import re

import pytest

from common import COMMAND, sh
from lbr_callstack.cli import JOBS
from lbr_callstack.option_types import process_ids, seconds


@pytest.mark.parametrize("text, wanted", (
    ("30", 30), ("0.5", 0.5), (".5s", 0.5), ("500ms", 0.5), ("1m", 60), ("1m30s", 90),
    ("1h5m", 3900), (" 2 min 3 s ", 123), ("1.5H", 5400), ("1s500ms", 1.5)))
def test_a_time(text, wanted):
    assert seconds(text) == wanted


def test_what_is_no_time():
    for text in ("", "0", "0ms", "-1", "s", "1m30", "1x", "1.5.2s", "1e9", "nan", "9" * 400):
        with pytest.raises(argparse.ArgumentTypeError, match="not a time"):
            seconds(text)


def test_process_ids_as_pidof_and_pgrep_print_them():
    assert process_ids("12 7\n9,12\n") == [12, 7, 9]


def test_the_man_page_has_each_job_and_option_and_no_other():
    page = COMMAND.with_suffix(".1").read_text().replace("\\-", "-")
    assert set(re.findall(r"^\.B lbr-callstack (\w+)", page, re.MULTILINE)) == set(JOBS)
    options = {option for job in JOBS for option in
               re.findall(r"^  (?:-\w.*?, )?(--[\w-]+)", sh(f"'{COMMAND}' {job} --help"),
                          re.MULTILINE)}
    described = re.findall(r"^\.T[PQ]\n.*?(--[\w-]+)", page, re.MULTILINE)
    assert set(described) == options - {"--help", "--version"}
