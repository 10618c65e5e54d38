// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: [DEPTH=N] program [ROUNDS]
 * A program whose call chains are known. Each round computes, allocates and
 * sleeps, DEPTH recursive calls below main().
 */
#include <stdlib.h>
#include <unistd.h>

/* Keep every function and every call: no inlining, cloning or tail calls. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static volatile unsigned long sink;
static void *volatile block;

static FRAME void mix(void)
{
	for (int i = 0; i < 1000; i++)
		sink = sink * 31 + i;
}

static FRAME void compute(void)
{
	for (int i = 0; i < 500; i++)
		mix();
}

static FRAME void allocate(void)
{
	block = malloc(1000);
	free(block);
}

static FRAME void wait_for_work(void)
{
	usleep(5000);
}

static FRAME void serve(int depth)
{
	if (depth) {
		serve(depth - 1);
		return;
	}
	compute();
	allocate();
	wait_for_work();
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 30;
	int depth = atoi(getenv("DEPTH") ?: "0");

	while (rounds--)
		serve(depth);
	return 0;
}
