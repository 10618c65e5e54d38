// SPDX-License-Identifier: GPL-2.0
// Usage: work.js SECONDS. Nine tenths of the work are in heavy().

function heavy(state) {
	for (let step = 0; step < 1800000; step++)
		state = (state * 7 + step) % 65521;
	return state;
}

function light(state) {
	for (let step = 0; step < 200000; step++)
		state = (state * 5 + step) % 65521;
	return state;
}

require("fs").writeFileSync("ready", "");
const end = Date.now() + 1000 * process.argv[2];
for (let state = 1; Date.now() < end;)
	state = light(heavy(state));
