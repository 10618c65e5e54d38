# SPDX-License-Identifier: GPL-2.0
"""A benchmark must fail if it measured nothing, or if a cost grows with the threads."""

import pytest

import bench

BYSTANDERS = """\
none loop-12 4000 0 0 9000000
fp-cgroup loop-12 4000 0 0 9100000
outside-cgroup loop-12 4000 0 0 9200000
bpftrace loop-12 4000 0 0 9300000 9 0
after-bpftrace loop-12 4000 0 0 9000000
"""

THREADS = "".join(f"""\
fp threads-{threads} 3000 0 0 15300000
mainline threads-{threads} 3000 363000 0 22500000
module threads-{threads} 3000 0 0 15400000
module-lbr threads-{threads} 3000 27000 0 16600000
no-lbr threads-{threads} 3000 0 0 15300000
none threads-{threads} 3000 0 0 13100000
none spin-{threads} 1 0 0 4000000
module spin-{threads} 1 0 0 4900000 250 40000
""" for threads in (100, 1000))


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


@pytest.mark.parametrize("level, grown", [
    ("module spin-1000 1 0 0 4900000", "module spin-1000 1 0 0 5000000"),
    ("module-lbr threads-1000 3000 27000", "module-lbr threads-1000 3000 30000"),
    ("threads-1000 3000 27000 0 16600000", "threads-1000 3000 27000 0 18400000"),
])
def test_a_cost_must_not_grow_with_the_threads(tmp_path, level, grown):
    assert passes(tmp_path / "counts", "threads", THREADS)
    assert not passes(tmp_path / "counts", "threads", THREADS.replace(level, grown))
