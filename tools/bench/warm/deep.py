# SPDX-License-Identifier: GPL-2.0
"""Works for ever. With -X perf, each Python call goes through generated code."""


def walk(depth: int) -> int:
    return walk(depth - 1) + 1 if depth else sum(len(str(number)) for number in range(1000))


print("warm", flush=True)
while True:
    walk(4)
