// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: release MILLISECONDS
 * Use that much CPU time in the function NAME, which -D gives. Two builds differ in nothing else.
 */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static void NAME(void)
{
	for (int i = 0; i < 100000; i++)
		sink += i;
}

int main(int argc, char **argv)
{
	while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000))
		NAME();
	return 0;
}
