# SPDX-License-Identifier: GPL-2.0
"""Packs, encodes and searches a catalog without end."""

import json
import re
from pathlib import Path

ITEMS = json.loads(Path("items.json").read_text())


def best(prices: list[int], budget: int) -> int:
    if not prices or budget <= 0:
        return 0
    return max(best(prices[1:], budget), prices[0] + best(prices[1:], budget - prices[0]))


while True:
    for first in range(0, len(ITEMS), 8):
        page = json.loads(json.dumps(ITEMS[first:first + 8]))
        best([item["price"] for item in page], 2000)
        sorted(re.findall(r"[a-z]{4,}", str(page)), key=lambda word: word[::-1])
