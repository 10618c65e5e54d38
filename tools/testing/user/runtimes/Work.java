// SPDX-License-Identifier: GPL-2.0
// Usage: Work SECONDS. Nine tenths of the work are in heavy().

public class Work {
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

	public static void main(String[] arguments) throws Exception {
		int state = light(heavy(1));
		new java.io.File("ready").createNewFile();
		double end = System.nanoTime() + 1e9 * Double.parseDouble(arguments[0]);
		while (System.nanoTime() < end)
			state = light(heavy(state));
	}
}
