# SPDX-License-Identifier: GPL-2.0
"""The summary, the picture as it shows without its script, and diff."""

import gzip
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from common import COMMAND, expect, sh
from lbr_callstack import flame_graph, frames, output, summary
from lbr_callstack.profile import GENERATED
from profiles import (HOSTILE_NAMES, MARKER, command, frame_named, frames_of, generated, kernel,
                      libc, many_stacks, native, profile, script_profile, stack, wall_profile)

LIMITS = summary.Limits(127)
ASLEEP = (kernel("entry_SYSCALL_64"), kernel("schedule"))
WHOLE = stack("_start", "main", "f")


def describe(shown, limits=LIMITS, notes=None):
    """With each paragraph on one line."""
    return re.sub(r"\n {9}(?=\S)", " ", "\n".join(summary.describe(shown, limits, notes)))


def heaviest(shown):
    return re.findall(r"^ +([\d.]+%)  (.*)", describe(shown).partition("Heaviest")[2], re.M)


def picture(shown, title=""):
    return output.render_picture(shown, output.Style(title))


def test_the_five_heaviest_functions():
    shown = profile(*((stack("main", caller, f"f{weight}"), weight)
                      for weight in (1, 2, 3, 4, 10, 30) for caller in "ab"))
    assert heaviest(shown) == [("60.0%", "f30"), ("20.0%", "f10"), ("8.0%", "f4"), ("6.0%", "f3"),
                               ("4.0%", "f2")]


@pytest.mark.parametrize("calls, wanted", (
    (("main", "copy", libc("memcpy")), "memcpy  (from copy)"),
    (("main", "nap", libc("usleep"), libc("libc.so.6+0x10", named=False)), "nap  (in usleep)"),
    (("main", "save", libc("write"), kernel("vfs_write")), "vfs_write  (from save)"),
    (("main", "sum", native("std::vector<int>::at", inlined=True)), "sum"),
    (("main", "m::sum", native("m::sum::{{closure}}", inlined=True),
      native("<u64 as Step>::forward", source="/usr/src/rustc-1/library/core/src/a.rs",
             inlined=True)), "m::sum"),
    (("main", native("helper", inlined=True)), "helper"),
    (("main", generated("py::f"), "evaluate"), "py::f"),
    (("main", generated("py::f"), "evaluate", "multiply"), "py::f  (in multiply)"),
    (("main", generated("py::f"), "evaluate", native("dgemm", "/libblas.so")), "dgemm"),
    ((MARKER, "main", MARKER, "f"), "f")),
    ids=("libc", "unnamed", "kernel", "inlined_library", "closure", "inlined", "script",
         "runtime", "extension", "cut"))
def test_who_answers_for_a_sample(calls, wanted):
    assert heaviest(profile((stack(*calls), 1))) == [("100.0%", wanted)]


def test_waits_and_probes_are_charged_to_the_caller():
    wait = stack("main", "update", libc("pthread_mutex_lock"), libc("futex_wait"), *ASLEEP,
                 waiting=True)
    assert heaviest(profile((wait, 1), event="off-cpu")) == [
        ("100.0%", "update  (waiting in pthread_mutex_lock)")]
    expect(r"75.0%  parse  \(in malloc\)\n +25.0%  load  \(in malloc\)",
           command("report", stdin="main;parse;malloc 3\nmain;load;malloc 1\n"))
    expect(r"100.0%  idle  \(in usleep\)",
           command("report", stdin="@[\n    0x7f1bd31903a7\n    usleep+69\n    idle+14\n]: 5\n"))


@pytest.mark.parametrize("calls, wanted", (
    ((MARKER, *["f"] * 126), r"/bin/p\n(?s:.*)To do: .*limit of 127 .*=1024"),
    ((MARKER, *[native("f", inlined=True), "g"] * 63), r"/bin/p\n(?s:.*)To do: .*longer"),
    ((MARKER, generated("f")), r"generated code\n(?s:.*)To do: +Turn on frame pointers(?!.*ava)"),
    ((MARKER, generated("f"), native("g", "/lib/libjvm.so")), r"generated code\n(?s:.*)Java"),
    ((MARKER, native("g", "/bare"), "f"), r"/bare\n(?s:.*)To do: .*without an unwind table"),
    ((MARKER, *["main"] * 125, MARKER, native("g", "/bare"), "f"),
     r"/bare\n(?s:.*)without an unwind table.*\nNote: +25% of the chains go on by frame pointers")),
    ids=("deep", "inlined", "generated", "java", "no_table", "mid_chain"))
def test_cut_chains(calls, wanted):
    shown = profile((stack(*calls), 1), (WHOLE, 3), without_tables={"/bare"})
    expect(f"^4 samples.*\n.*\n  p +4 +25.0%  most in {wanted}", describe(shown))


def test_cut_chains_that_weigh_nothing_need_no_remedy():
    shown = profile((WHOLE, 90))
    shown.add(stack(MARKER, "f"), weight=10, count=10)
    assert " 10.0%  most in" in describe(shown) and "To do" not in describe(shown)


def test_a_chain_may_begin_with_the_marker():
    expect(r"p +1 +100.0%\n", describe(profile((stack(MARKER, "main", MARKER), 1))))


def test_advice_on_symbols_is_about_the_code_that_ran():
    start, hot = libc("libc.so.6+0x10", named=False), native("p+0x20", named=False)
    stripped = {start.file, hot.file}
    assert "Note" not in describe(profile((stack(start, "main", "f"), 9), stripped=stripped))
    assert "Note" not in describe(profile((stack(start, hot, generated("py::f"), hot), 9),
                                          stripped=stripped))
    expect("Note: +Functions without symbols in p are",
           describe(profile((stack(start, "main", hot), 9), stripped=stripped)))
    unnamed = profile((stack(start, "main", native(GENERATED, GENERATED, named=False)), 9))
    expect("100% is in generated code that no /tmp/perf-PID.map", describe(unnamed))
    assert describe(unnamed, notes=["Use --flag."]).endswith("[JIT]\nNote:    Use --flag.")


def test_what_is_missing_is_said():
    text = describe(profile((WHOLE, 9), truncated=True, unread={"/bin/p": "was replaced"},
                            refused_maps={7: "is a FIFO"}))
    expect("(?s)^9 samples of cpu-clock, truncated\n.*/bin/p gave no names: it was replaced.*"
           "process 7 was not used: it is a FIFO", text)
    expect("(?s) 5 lost.*could not keep up", describe(profile((WHOLE, 9), lost=5)))
    expect("the switch is off", describe(profile((stack("f"), 9))))


def test_no_escape_sequence_reaches_the_terminal():
    Path("a").write_text("p;\x1b[2Jf\x07 1\n")
    Path("b").write_text("p;\x1b[2Jf\x07 5\n")
    for job in ("report a", "diff a b"):
        expect("\ufffd\\[2Jf\ufffd", text := command(job))
        assert "\x1b" not in text


def test_wall_time_is_by_thread():
    expect(r"worker \(thread 11\) +30 ms +70 ms  serve\n  logger \(thread 12\) +- +100 ms  log\n",
           describe(wall_profile()))
    assert frames.render_folded(wall_profile()).decode() == (
        "logger (thread 12);log;read;[waiting];entry_SYSCALL_64;schedule 100000000\n"
        "worker (thread 11);main;serve;compute 30000000\n"
        "worker (thread 11);main;serve;pthread_mutex_lock;futex_wait;[waiting];entry_SYSCALL_64;"
        "schedule 70000000\n")
    assert frame_named(frames_of(picture(wall_profile())), "serve")["title"] == (
        "serve (100 ms, 50.0%)")


def test_frames_lie_under_their_callers_with_the_heaviest_first():
    light = native("light", source="/src/p.c", line=12)
    drawn = frames_of(picture(profile((stack("main", light), 250), (stack("main", "zzz"), 500),
                                      (stack("main"), 250))))
    main, heavy, light = (frame_named(drawn, name) for name in ("main", "zzz", "light"))
    assert light["title"] == "light (250 ms, 25.0%, /src/p.c:12)"
    assert heavy["x"] == main["x"] and heavy["y"] == light["y"] == main["y"] + flame_graph.ROW
    assert (heavy["width"], light["x"] - main["x"], light["width"]) == (589, 590, 294)


def test_kinds_of_frame_have_colours_of_their_own():
    drawn = frames_of(picture(profile((stack(
        MARKER, "f", MARKER, "f", native("f", inlined=True), generated("f"), kernel("f")), 1))))
    fills = [frame["fill"] for frame in drawn[2:]]
    assert fills[0] == fills[2] and len(set(fills)) == 6


def test_the_heavy_stacks_are_on_the_first_screen():
    drawn = frames_of(picture(script_profile()))
    for name in ("py::guilty", "py::innocent"):
        frame = frame_named(drawn, name)
        assert frame["label"] == name and frame["y"] + frame["height"] < flame_graph.SCREEN_HEIGHT


def test_names_stay_text_in_the_picture():
    names = (*HOSTILE_NAMES, "bad \udcff\x01\uffff\n")
    title = "sh -c 'a <b && c'"
    svg = picture(profile(*((stack(native(name, name, source=name), command=name), 1)
                            for name in names), event="<&\x01"), title)
    titles = {frame["title"].rpartition(" (")[0] for frame in frames_of(svg)}
    assert titles == {"all", *HOSTILE_NAMES, "bad \ufffd\ufffd\ufffd\ufffd"}
    root = ElementTree.fromstring(svg)
    assert title in root.itertext() and len(root.findall(".//{*}script")) == 2
    assert not re.search(rb"href|url\(|@import", svg)


def test_the_number_of_drawn_frames_is_bounded():
    Path("wide").write_text("".join(f"f{tower};{'g;' * 40}h 1\n" for tower in range(500)))
    Path("many").write_text(many_stacks(2000))
    for name in ("wide", "many"):
        command(f"report {name}")
        drawn = frames_of("cpu.svg")
        assert len(drawn) <= flame_graph.MOST_FRAMES
        assert any(frame["title"].startswith("narrow frames") for frame in drawn)
    command("report many --min-width 100")
    assert min(frame["width"] for frame in frames_of("cpu.svg")) >= 99


def diff(before, after, options="", status=0):
    Path("before").write_text(before)
    Path("after").write_text(after)
    return command(f"diff before after {options}", status)


def test_diff_lists_and_draws():
    text = diff("p;main;same 50\np;main;slower 10\np;main;faster 30\np;main;old 10\n",
                "p;main;same 50\np;main;slower 60\np;main;faster 10\np;main;fresh;memcpy 5\n")
    assert [line.split() for line in text.splitlines() if line] == [line.split() for line in (
        "100 before, 125 after: +25.0%",
        "Grew Before After Function", "+50 +500% 10 60 slower", "+5 new 0 5 memcpy (from fresh)",
        "Shrank Before After Function", "-20 -67% 30 10 faster", "-10 gone 10 0 old",
        "Wrote diff.svg")]
    drawn = frames_of("diff.svg")
    assert frame_named(drawn, "old")["title"] == "old (10 before, 0 after)"
    assert [flame_graph.CHANGE_COLORS.index(frame_named(drawn, name)["fill"])
            for name in ("old", "faster", "same", "slower", "fresh")] == [0, 1, 3, 6, 6]


def test_diff_of_recordings_of_different_lengths():
    before, after = "p;a 10\np;b 20\np;c 30\np;d 40\n", "p;a 30\np;b 60\np;c 90\np;d 120\n"
    expect("factor of 3.00(?s:.*)--normalize", diff(before, after))
    expect("No function's weight has changed.*\nWrote", diff(before, after, "--normalize"))


def test_diff_matches_names_across_builds():
    text = diff("old;f.isra.0 5\nold;m::g::h0123456789abcdef 5\nold;JS:~h 5\n",
                "new;f.constprop.1 5\nnew;m::g::hfedcba9876543210 5\nnew;JS:*h 5\n")
    expect("No function's weight has changed", text)
    assert frame_named(frames_of("diff.svg"), "old → new")["title"].endswith("15 before, 15 after)")


def test_diff_takes_no_cut_for_a_change():
    text = diff("p;main;f 10\n", "p;main;f 5\np;0xfff;main;0xfff;f 5\n")
    expect("No function's weight has changed(?s:.*)0% was in cut chains before, and 50%", text)


def test_diff_leaves_out_the_noise_of_sampling():
    def samples(**counts):
        return "".join(count * f"p     7     1.000000:    1000000 cpu-clock: \n\t1 {name} (/p)\n\n"
                       for name, count in counts.items())
    text = diff(samples(steady=400, slower=20), samples(steady=440, slower=60))
    assert "slower" in text and "steady" not in text


def test_diff_does_not_subtract_cycles_from_time():
    sample = "p     7     1.000000: {:10} {}: \n\t            1000 f (/p)\n\n".format
    expect("No function's(?s:.*)BEFORE counts cycles and AFTER cpu-clock",
           diff(sample(5000, "cycles"), sample(7, "cpu-clock")))
    expect("^5 ms before, 7 ms after", diff("p;f 5000000\n", sample(7000000, "cpu-clock")))


def test_diff_and_its_streams():
    diff("p;f 1\n", "p;f 2\n")
    sh(f"cat before | '{COMMAND}' diff - after -o - >out 2>list")
    assert frames_of("out") == frames_of("diff.svg")
    expect(r"\+100%", Path("list").read_text())
    expect("only one of", command("diff - -", 2))
    expect("must end in .svg for a flame graph.$", command("diff before after -o a.folded", 1))
    expect("after: the input holds no call chains", diff("p;f 1\n", "", status=1))


def test_compressed_text_is_not_taken_for_pprof():
    Path("a.gz").write_bytes(gzip.compress(b"p;f 1\n" * 9))
    expect("a.gz: .*compressed with gzip", command("report a.gz", 1))
