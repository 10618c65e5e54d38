// SPDX-License-Identifier: GPL-2.0
// Objects, closures, a map, sorting with a callback, and a regular expression.
class Body {
    constructor(n) { this.name = `body-${n}`; this.x = n; this.y = n % 7; this.mass = 1 + n % 5; }
    pull(other) { return other.mass / (1 + Math.hypot(this.x - other.x, this.y - other.y)); }
}
const depth = n => n < 2 ? n : depth(n >> 1) + depth(n - 3 >> 1);
for (let round = 0; ; round++) {
    const bodies = Array.from({length: 40}, (_, n) => new Body(n + round % 9));
    const pulls = new Map(bodies.map(b => [b.name, bodies.reduce((sum, o) => sum + b.pull(o), 0)]));
    [...pulls].sort((a, b) => a[1] - b[1]).forEach(([name]) => depth(+/\d+$/.exec(name)[0] * 9));
}
