# SPDX-License-Identifier: GPL-2.0
"""Draw a flame graph, as one SVG file that needs no other.

Callers are above their callees, and the heaviest frame of a row is on the left. Where the heavy
stacks are deeper than a screen, the rows that tell least are drawn thin.

The file holds the picture, for viewers that run no script, and all stacks, from which
flame_graph.js draws it again.
"""

from __future__ import annotations

import html
import itertools
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .frames import KINDS, Chain, Frame
from .progress import printable
from .units import Units, amount

T = TypeVar("T")

# In pixels.
PAGE_WIDTH, SCREEN_HEIGHT, MARGIN = 1200, 680, 10
ROW, THIN_ROW, BASELINE, PADDING, CHARACTER = 18, 4, 13, 3, 7.25
LIST_TOP, LIST_ROW, LIST_BAR = 56, 17, 60
MIN_WIDTH = 2
# Beyond this many frames, a browser is slow, and the narrowest are left to the zoom.
MOST_FRAMES = 8000
# Each frame repeats its name, and a program can make that as long as it likes.
LONGEST_NAME = 1000

# The rows that hold this share of the weight must fit on the screen.
HEAVY_SHARE = 0.05
# Thin rows take at most this share of it.
THIN_SHARE = 0.25
# Below those rows, one is thin if its widest frame has less than this share, too little for a name.
NAMED_SHARE = 0.025
# What a function's first appearance adds to a row's claim to its full height.
INTEREST = dict.fromkeys(KINDS, 0.1) | {"task": 1, "cut": 1, "generated": 0.6}
# How much of the claim of a row in which stacks end or part passes to the row above.
DECAY = 0.7

# Hue, saturation and lightness. A function's name varies them a little.
COLORS = {"task": (0, 0, 82), "native": (32, 95, 71), "inlined": (54, 85, 76),
          "generated": (120, 48, 70), "kernel": (208, 75, 76), "waiting": (258, 60, 82),
          "cut": (0, 95, 66), "unverified": (8, 45, 84), "narrow": (0, 0, 91)}
# For a difference: the steps of (after - before) / (after + before), and the colours around them.
CHANGE_STEPS = (-0.6, -0.2, -0.05, 0.05, 0.2, 0.6)
CHANGE_COLORS = ("#5b9bea", "#92bdf2", "#c6dcf7", "#e6e6e6", "#fad0c6", "#f7a08f", "#f26d5b")
CHANGE_NAMES = ("shrank by 75%", "by 33%", "by 10%", "the same", "grew by 10%", "by 50%", "by 300%")


class Function(NamedTuple):
    name: str
    kind: str


ALL, NARROW = Function("all", "task"), Function("narrow frames", "narrow")


class Listed(NamedTuple):
    """A function in the list above the graph."""
    name: str
    # The bar's length, from -1 to 1.
    bar: float
    figure: str
    text: str


class Stack(NamedTuple):
    # Numbers of frames, outermost first.
    places: tuple[int, ...]
    weight: int
    # In a difference, the part of the weight that is the earlier profile's.
    before: int


@dataclass
class Graph:
    title: str
    subtitle: str
    units: Units
    listed: list[Listed]
    chains: Iterable[tuple[Chain, int]]
    # To draw a difference: the earlier profile's.
    chains_before: Iterable[tuple[Chain, int]] = ()
    min_width: int | None = None


@dataclass
class Node:
    """A frame of the picture: the stacks whose first @depth functions are the same."""
    function: Function
    depth: int
    stacks: list[Stack]
    parent_weight: int = 0
    # The weight to its left in the row, and that of the stacks that end in it.
    left: int = 0
    own_weight: int = 0
    weight: int = field(init=False)

    def __post_init__(self) -> None:
        self.weight = sum(stack.weight for stack in self.stacks)


def numbering() -> defaultdict[T, int]:
    return defaultdict(itertools.count().__next__)


def text(value: str) -> str:
    return html.escape(printable(value))


def color(function: Function, varied: bool = True) -> str:
    hue, saturation, lightness = COLORS[function.kind]
    if varied and function.kind not in ("task", "cut", "narrow"):
        chance = zlib.crc32(printable(function.name).encode())
        hue, lightness = hue + chance % 13 - 6, lightness + chance // 13 % 9 - 4
    return f"hsl({hue},{saturation}%,{lightness}%)"


def row_heights(rows: list[list[Node]], room: float) -> list[float]:
    """A row deserves its full height if it brings new functions, or stacks end or part in it or
    just below."""
    total = rows[0][0].weight
    rows = [[node for node in row if node.function != NARROW] for row in rows]
    heavy = 1 + max(depth for depth, row in enumerate(rows)
                    if sum(node.weight for node in row) >= HEAVY_SHARE * total)
    light: list[float] = [ROW if any(node.weight >= NAMED_SHARE * total for node in row)
                          else THIN_ROW for row in rows[heavy:]]
    if heavy * ROW <= room:
        return [ROW] * heavy + light

    seen: set[Function] = set()
    scores = []
    for row in rows[:heavy]:
        scores.append(sum(node.weight * INTEREST[node.function.kind] for node in row
                          if node.function not in seen))
        seen.update(node.function for node in row)
    below = 0.0
    for depth in range(heavy - 1, 0, -1):
        below = DECAY * below + sum(
            node.own_weight + min(node.weight, node.parent_weight - node.weight)
            for node in rows[depth])
        scores[depth] += below
    scores[0] = float("inf")

    thin = min(THIN_ROW, THIN_SHARE * room / heavy)
    by_score = sorted(range(heavy), key=lambda depth: -scores[depth])
    full = set(by_score[:int((room - heavy * thin) / (ROW - thin))])
    return [ROW if depth in full else thin for depth in range(heavy)] + light


class Drawing:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        numbers: dict[Frame, int] = numbering()
        weights: list[Counter[tuple[int, ...]]] = [Counter(), Counter()]
        for counter, chains in zip(weights, (graph.chains, graph.chains_before)):
            for chain, weight in chains:
                counter[tuple(map(numbers.__getitem__, chain))] += weight
        after, before = weights
        self.is_difference = bool(before)
        self.stacks = [Stack(places, weight, before[places])
                       for places, weight in sorted((after + before).items())]
        self.places = list(numbers)
        self.functions = [Function(place.name, place.kind) for place in self.places]
        self.total = sum(stack.weight for stack in self.stacks)
        self.legend_top = LIST_TOP + LIST_ROW * len(graph.listed) + 8
        self.top = self.legend_top + 20

    def children(self, node: Node, min_weight: float) -> list[Node]:
        groups = defaultdict(list)
        for stack in node.stacks:
            if len(stack.places) > node.depth:
                groups[self.functions[stack.places[node.depth]]].append(stack)
        children = sorted((Node(function, node.depth + 1, stacks, node.weight)
                           for function, stacks in groups.items()), key=lambda child: -child.weight)
        node.own_weight = node.weight - sum(child.weight for child in children)
        shown = [child for child in children if child.weight >= min_weight]
        others = Node(NARROW, node.depth,
                      [stack for child in children[len(shown):] for stack in child.stacks])
        shown += [others] * (others.weight >= min_weight)
        left = node.left
        for child in shown:
            child.left, left = left, left + child.weight
        return shown

    def lay_out(self, min_weight: float) -> list[list[Node]]:
        rows, row = [], [Node(ALL, 0, self.stacks)]
        while row:
            rows.append(row)
            row = [child for node in row if node.function != NARROW
                   for child in self.children(node, min_weight)]
        return rows

    def rows(self, width: int) -> list[list[Node]]:
        least = self.graph.min_width or MIN_WIDTH
        rows = self.lay_out(least * self.total / width)
        while sum(map(len, rows)) > MOST_FRAMES and least <= width / 8:
            least *= 2
            rows = self.lay_out(least * self.total / width)
        return rows

    def details(self, node: Node) -> tuple[str, str]:
        """What a viewer shows on hover, and the frame's colour."""
        units = self.graph.units
        if self.is_difference:
            before = sum(stack.before for stack in node.stacks)
            change = (node.weight - 2 * before) / node.weight
            return (f"{amount(before, units)} before, {amount(node.weight - before, units)} after",
                    CHANGE_COLORS[sum(change > step for step in CHANGE_STEPS)])
        figures = f"{amount(node.weight, units)}, {node.weight / self.total:.1%}"
        if node.function not in (ALL, NARROW):
            heaviest = max(node.stacks, key=lambda stack: stack.weight)
            place = self.places[heaviest.places[node.depth - 1]]
            figures += f", {place.source}:{place.line}" * bool(place.line)
        return figures, color(node.function)

    def frame(self, node: Node, scale: float, y: float, height: float) -> str:
        x, width = MARGIN + node.left * scale, node.weight * scale
        name = node.function.name[:LONGEST_NAME]
        figures, fill = self.details(node)
        fits, label = int((width - 2 * PADDING) / CHARACTER), ""
        if height == ROW and fits >= 3:
            shown = name if len(name) <= fits else f"{name[:fits - 1]}\u2026"
            label = f'<text x="{x + PADDING:.1f}" y="{y + BASELINE:.1f}">{text(shown)}</text>'
        return (f'<g><title>{text(f"{name} ({figures})")}</title><rect x="{x:.1f}" y="{y:.1f}" '
                f'width="{width - min(1, width / 4):.1f}" height="{height - (height == ROW):.2f}" '
                f'fill="{fill}"/>{label}</g>')

    def heading(self) -> Iterator[str]:
        yield f'<text class="heading" x="{MARGIN}" y="26">{text(self.graph.title)}</text>'
        yield f'<text class="quiet" x="{MARGIN}" y="47">{text(self.graph.subtitle)}</text>'
        yield '<g id="list">'
        column = max((len(entry.figure) for entry in self.graph.listed), default=0)
        for index, entry in enumerate(self.graph.listed):
            y = LIST_TOP + index * LIST_ROW
            fill = CHANGE_COLORS[0 if entry.bar < 0 else -1] if self.is_difference else "#555"
            yield (f'<g><rect x="{MARGIN}" y="{y + 4}" width="{LIST_BAR}" height="9" fill="#eee"/>'
                   f'<rect x="{MARGIN}" y="{y + 4}" width="{LIST_BAR * abs(entry.bar):.1f}" '
                   f'height="9" fill="{fill}"/><text x="{MARGIN + LIST_BAR + 8}" y="{y + BASELINE}"'
                   f' xml:space="preserve">{text(f"{entry.figure:>{column}}  {entry.text}")}</text>'
                   '</g>')
        yield "</g>"

    def legend(self, has_thin_rows: bool) -> Iterator[str]:
        present = {function.kind for function in self.functions}
        keys = (zip(CHANGE_NAMES, CHANGE_COLORS) if self.is_difference else
                ((name, color(Function(name, kind), varied=False))
                 for kind, (name, _) in KINDS.items() if kind in present))
        x, y = MARGIN, self.legend_top
        yield '<g id="legend">'
        for name, fill in keys:
            yield (f'<rect x="{x}" y="{y}" width="11" height="11" fill="{fill}"/>'
                   f'<text x="{x + 15}" y="{y + 10}">{name}</text>')
            x += 32 + 6 * len(name)
        yield (f'<text class="quiet" x="{x}" y="{y + 10}">Callers are above.'
               '<tspan id="hint"> Click to zoom.</tspan>'
               f'<tspan id="thin" style="{"" if has_thin_rows else "display:none"}"> '
               'Minor rows are drawn thin, and marked on the left.</tspan></text></g>')

    def packed_stacks(self) -> Iterator[tuple[int, ...]]:
        previous: tuple[int, ...] = ()
        for stack in self.stacks:
            shared = 0
            for old, new in zip(previous, stack.places):
                if old != new:
                    break
                shared += 1
            yield (shared, *stack.places[shared:])
            previous = stack.places

    def data(self) -> dict[str, Any]:
        functions: dict[Function, int] = numbering()
        files: dict[str, int] = numbering()
        places = [(functions[function], files[place.file], files[place.source], place.line)
                  for function, place in zip(self.functions, self.places)]
        return {
            "sizes": {"top": self.top, "margin": MARGIN, "row": ROW, "thinRow": THIN_ROW,
                      "baseline": BASELINE, "padding": PADDING, "character": CHARACTER,
                      "minWidth": self.graph.min_width or MIN_WIDTH, "mostFrames": MOST_FRAMES,
                      "heavyShare": HEAVY_SHARE, "thinShare": THIN_SHARE, "interest": INTEREST,
                      "namedShare": NAMED_SHARE, "decay": DECAY, "leastWidth": 760,
                      "leastScreen": 500, "scrollBar": 16},
            "colors": {function.kind: color(function) for function in (ALL, NARROW)},
            "changeSteps": CHANGE_STEPS, "changeColors": CHANGE_COLORS,
            "meanings": {kind: meaning for kind, (_, meaning) in KINDS.items()},
            "units": [(scale, printable(name)) for scale, name in self.graph.units],
            "listed": [printable(entry.name) for entry in self.graph.listed],
            "functions": [(printable(function.name), function.kind, color(function))
                          for function in functions],
            "files": list(map(printable, files)), "places": places,
            "stacks": list(self.packed_stacks()),
            "weights": [stack.weight for stack in self.stacks],
            "before": [stack.before for stack in self.stacks] if self.is_difference else [],
        }

    def parts(self) -> Iterator[str]:
        width = PAGE_WIDTH - 2 * MARGIN
        rows = self.rows(width)
        heights = row_heights(rows, SCREEN_HEIGHT - self.top - MARGIN)
        height = round(self.top + sum(heights) + MARGIN)
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{PAGE_WIDTH}" height="{height}" '
               f'viewBox="0 0 {PAGE_WIDTH} {height}"><title>{text(self.graph.title)}</title>')
        yield f'<style>{resource("css")}</style><rect width="100%" height="100%" fill="#fff"/>'
        yield from self.heading()
        yield from self.legend(min(heights) < ROW)
        tops = list(itertools.accumulate([self.top, *heights]))
        marks = "".join(f"M2 {y:.1f}h5v{row_height:.2f}h-5z"
                        for y, row_height in zip(tops, heights) if row_height < ROW)
        yield f'<path id="marks" fill="#888" d="{marks}"/><g id="frames">'
        for row, y, row_height in zip(rows, tops, heights):
            for node in row:
                yield self.frame(node, width / self.total, y, row_height)
        data = html.escape(json.dumps(self.data(), separators=(",", ":")), quote=False)
        yield f'</g><script id="data" type="application/json">{data}</script>'
        yield f'<script>{resource("js")}</script></svg>\n'


def resource(suffix: str) -> str:
    return html.escape(Path(__file__).with_suffix(f".{suffix}").read_text(), quote=False)


def render(graph: Graph) -> bytes:
    return "\n".join(Drawing(graph).parts()).encode()
