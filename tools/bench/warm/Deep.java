// SPDX-License-Identifier: GPL-2.0

/** Works for ever, in a recursion that the compiler cannot inline away. */
public class Deep {
	static volatile int sink;

	static int walk(int depth) {
		return depth < 2 ? depth : walk(depth - 1) + walk(depth - 2);
	}

	public static void main(String[] arguments) {
		for (long round = 0; ; round++) {
			sink = walk(24);
			if (round == 1000)
				System.out.println("warm");
		}
	}
}
