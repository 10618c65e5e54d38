<?php
// SPDX-License-Identifier: GPL-2.0
// Shortest routes on a grid: a heap with a callback, strings, and loops over numbers.
final class Frontier extends SplHeap {
    protected function compare($a, $b): int { return $b[0] <=> $a[0]; }
}

function toll(int $x, int $y, int $day): int { return 1 + ($x * 31 + $y * 17 + $day) % 9; }

function neighbours(int $x, int $y, int $size): array {
    return array_filter([[$x + 1, $y], [$x, $y + 1], [$x - 1, $y], [$x, $y - 1]],
                        fn($to) => min($to) >= 0 && max($to) < $size);
}

function cheapest(int $size, int $day): array {
    $frontier = new Frontier;
    $frontier->insert([0, 0, 0]);
    $costs = [];
    while (!$frontier->isEmpty()) {
        [$cost, $x, $y] = $frontier->extract();
        if (isset($costs["$x,$y"]))
            continue;
        $costs["$x,$y"] = $cost;
        foreach (neighbours($x, $y, $size) as [$toX, $toY])
            $frontier->insert([$cost + toll($toX, $toY, $day), $toX, $toY]);
    }
    return $costs;
}

for ($day = 0; ; $day++) {
    $spread = 0.0;
    foreach (cheapest(20, $day) as $place => $cost)
        for ($i = 0; $i < 20; $i++)
            $spread += sqrt($cost * $i) / strlen($place);
}
