// SPDX-License-Identifier: GPL-2.0
// Usage: work SECONDS. Nine tenths of the work are in heavy().

static int heavy(int state) {
	for (int step = 0; step < 1800000; step++)
		state = (state * 7 + step) % 65521;
	return state;
}

static int light(int state) {
	for (int step = 0; step < 200000; step++)
		state = (state * 5 + step) % 65521;
	return state;
}

File.WriteAllText("ready", "");
var end = DateTime.UtcNow.AddSeconds(double.Parse(args[0]));
for (int state = 1; DateTime.UtcNow < end;)
	state = light(heavy(state));
