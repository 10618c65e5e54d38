# SPDX-License-Identifier: GPL-2.0
"""Make pytest print TAP, as every suite must."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import pytest

import tap

# Those of the test that is running, or of the collection before the first.
reports: list[pytest.TestReport | pytest.CollectReport] = []


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        reports.append(report)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    reports.append(report)


def pytest_report_teststatus() -> tuple[str, str, str]:
    """No dots between the lines of TAP."""
    return "", "", ""


def take_result(name: str, remark: str = "") -> tap.Result:
    failures = [f"{report.longreprtext}\n{report.capstdout}{report.capstderr}"
                for report in reports if report.failed]
    skips = [report.longreprtext.partition("\n")[0] for report in reports if report.skipped]
    reports.clear()
    return tap.Result(name, not failures, next(iter(skips), None), "".join(failures) + remark)


def results(session: pytest.Session) -> Iterator[tap.Result]:
    if reports:
        yield take_result("collecting the tests")
    for item, following in zip_longest(session.items, session.items[1:]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        seconds = sum(report.duration for report in reports)
        yield take_result(f"{item.path.stem}: {item.name}".replace("test_", ""),
                          f"{seconds:.0f} s" if seconds >= 1 else "")


def pytest_runtestloop(session: pytest.Session) -> bool | None:
    if session.config.option.collectonly:
        return None
    session.testsfailed = tap.report(results(session))
    return True


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test starts in an empty directory of its own."""
    monkeypatch.chdir(tmp_path)
