# SPDX-License-Identifier: GPL-2.0
"""Simulates elevators without end."""

import heapq
import random
import zlib
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction


def elevator(stops: Counter[int]) -> Iterator[Fraction]:
    floor = 0
    while True:
        goal = min(random.sample(range(30), 4), key=lambda call: abs(call - floor))
        stops[goal] += 1
        yield Fraction(abs(goal - floor) + 1, 3)
        floor = goal


while True:
    stops: Counter[int] = Counter()
    queue = [(Fraction(0), number, elevator(stops)) for number in range(6)]
    for _ in range(300):
        time, number, moves = heapq.heappop(queue)
        heapq.heappush(queue, (time + next(moves), number, moves))
    zlib.crc32(", ".join(f"{floor}: {count}" for floor, count in stops.most_common()).encode())
