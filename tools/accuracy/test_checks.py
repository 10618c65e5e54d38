# SPDX-License-Identifier: GPL-2.0
"""The verdicts, and that each kind of check can fail."""

import pytest

import targets
from results import Results
from runs import MAX_FRAMES, Run
from truth import Truth
from verdicts import CUT_MARKER, Flaw, Rest, Verdict, in_our_form, judge

EXACT, CUT, FALSE, UNJUDGED = Verdict
SHORTER, CUT_AT_ROOT = Flaw


def truth(returns=(10, 20, 30), **changes):
    return Truth(0, 0, True, 0, False, [address - 5 for address in returns], returns,
                 [0] * len(returns))._replace(**changes)


@pytest.mark.parametrize("callers, changes, expected", [
    ([10, 20, 30], {}, [EXACT]),
    ([10, 20, 30], {"is_certain": False}, [UNJUDGED]),
    ([10, 30], {}, [FALSE]),
    ([10, 20], {}, [FALSE]),
    ([10, 20, 30, 40], {}, [FALSE]),
    ([10, 25, CUT_MARKER], {}, [FALSE]),
    ([10, CUT_MARKER], {"by_frame_pointer": 1}, [CUT]),
    ([10, CUT_MARKER], {"by_frame_pointer": 2}, [CUT, SHORTER]),
    ([CUT_MARKER, 10, 30, CUT_MARKER], {"by_frame_pointer": 1}, [CUT, Rest.TRUE]),
    ([10, CUT_MARKER, 20, 30, CUT_MARKER], {"by_frame_pointer": 3}, [CUT, Rest.TRUE]),
    ([10, CUT_MARKER, 30, CUT_MARKER], {"by_frame_pointer": 3}, [CUT, SHORTER, Rest.TRUE]),
    ([10, CUT_MARKER, 10, 20, CUT_MARKER], {}, [CUT, Rest.FALSE]),
    ([15, CUT_MARKER, 30, CUT_MARKER], {}, [FALSE, Rest.TRUE]),
    ([10, CUT_MARKER, 20, 30], {}, [FALSE]),
    ([10, 25, 30], {"by_frame_pointer": 3}, [FALSE, SHORTER]),
    ([10, 20, 30, CUT_MARKER], {}, [CUT, CUT_AT_ROOT]),
    ([10, 20], {"is_planted": True}, [EXACT]),
    ([10], {"changes_stack": [1, 0, 0]}, [EXACT]),
    ([10], {"changes_stack": [1, 0, 0], "by_frame_pointer": 3}, [EXACT, SHORTER]),
])
def test_verdict(callers, changes, expected):
    assert judge(callers, truth(**changes)) == expected


def test_the_marker_may_take_a_frames_place():
    deep = truth([10] * 2000, by_frame_pointer=2000)
    assert judge([10] * (MAX_FRAMES - 2) + [CUT_MARKER], deep) == [CUT]
    assert judge([10] * (MAX_FRAMES - 3) + [CUT_MARKER], deep) == [CUT, SHORTER]


@pytest.mark.parametrize("callers, expected", [
    ([5, 19, 30, 0], EXACT), ([5, 15], CUT), ([5, 25], FALSE), ([10, 20, 30, 40], FALSE)])
def test_other_methods(callers, expected):
    assert judge(in_our_form(callers, truth()), truth()) == [expected]


def passes(counts):
    results = Results(map(Run.parse, counts))
    for run, tallies in results.runs.items():
        tallies[run.methods].update(counts[str(run)])
    return all([holds for _, holds in targets.checks(results)])


@pytest.mark.parametrize("name", ["node-2.start.ours", "node-2.start.no-lbr", "java-3.late.ours",
                                  "jq.start.sparse", "build.start.sparse-no-lbr"])
@pytest.mark.parametrize("fault", [{FALSE: 3000}, {FALSE: 20}, {UNJUDGED: 600}, {SHORTER: 10},
                                   {CUT_AT_ROOT: 10}, {EXACT: 0}, {EXACT: 400}], ids=str)
def test_a_fault_fails(name, fault):
    assert passes({name: {EXACT: 10000}})
    assert not passes({name: {EXACT: 10000, **fault}})


def test_a_runtime_may_be_cut_more_often_without_the_ring():
    assert passes({"sbcl-2.late.no-lbr": {EXACT: 9200, CUT: 800}})
    assert not passes({"sbcl-2.late.no-lbr": {EXACT: 8900, CUT: 1100}})
    assert not passes({"sbcl-2.late.ours": {EXACT: 9200, CUT: 800}})


def test_no_more_false_without_the_ring():
    assert passes({"java-3.late.no-lbr": {EXACT: 10000, FALSE: 5}})
    assert not passes({"java-3.late.no-lbr": {EXACT: 10000, FALSE: 6}})
