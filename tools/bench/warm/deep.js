// SPDX-License-Identifier: GPL-2.0
// Works for ever, in a recursion that the compiler cannot inline away.

function walk(depth) {
	return depth < 2 ? depth : walk(depth - 1) + walk(depth - 2);
}

for (let round = 0; ; round++) {
	walk(20);
	if (round == 2000)
		require("fs").writeSync(1, "warm\n");
}
