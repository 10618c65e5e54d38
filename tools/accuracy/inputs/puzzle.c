// SPDX-License-Identifier: GPL-2.0
/* For a compiler that runs its output in memory: recursion, a switch, and calls both ways. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int moves(int discs, int peg)
{
	switch (discs) {
	case 0:
		return 0;
	case 1:
		return peg;
	default:
		return moves(discs - 1, (peg + 1) % 3) + moves(discs - 2, peg) + 1;
	}
}

int main(void)
{
	char names[64][16];

	for (int round = 0;; round++) {
		for (int i = 0; i < 64; i++)
			snprintf(names[i], sizeof(names[i]), "%d", moves(i % 11, round % 3) * i);
		qsort(names, 64, sizeof(names[0]), compare);
	}
}
