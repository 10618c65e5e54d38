# SPDX-License-Identifier: GPL-2.0
"""A benchmark that measured nothing must fail."""

import pytest

import bench

BYSTANDERS = """\
none loop-12 4000 0 0 9000000
fp-cgroup loop-12 4000 0 0 9100000
outside-cgroup loop-12 4000 0 0 9200000
bpftrace loop-12 4000 0 0 9300000 9 0
after-bpftrace loop-12 4000 0 0 9000000
"""


def passes(path, section, text):
    path.write_text(text)
    return all([result.ok for result in bench.judge("skylake", section, path)])


@pytest.mark.parametrize("section", bench.SECTIONS)
def test_an_empty_section_fails(tmp_path, section):
    assert not passes(tmp_path / section, section, "")


@pytest.mark.parametrize("line", ["bpftrace loop-12 4000 0 0 9300000 0 0", "bpftrace  0 0"])
def test_bpftrace_must_attach(tmp_path, line):
    assert passes(tmp_path / "counts", "bystanders", BYSTANDERS)
    assert not passes(tmp_path / "counts", "bystanders",
                      BYSTANDERS.replace("bpftrace loop-12 4000 0 0 9300000 9 0", line))
