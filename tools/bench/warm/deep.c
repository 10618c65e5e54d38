// SPDX-License-Identifier: GPL-2.0
/* Works for ever, 20 frames down. It is built with and without frame pointers. */
#include <stdio.h>

static volatile long sink;

static __attribute__((noipa)) void level_0(void)
{
	for (int i = 0; i < 100000; i++)
		sink += i;
}

/* The array gives each function a frame, and its last use keeps the call from becoming a jump. */
#define LEVEL(number, callee)				\
static __attribute__((noipa)) void level_##number(void)	\
{							\
	volatile long locals[number] = {};		\
							\
	level_##callee();				\
	sink += locals[0];				\
}

LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14)

/* The C library adds three frames. */
int main(void)
{
	puts("warm");
	fflush(stdout);
	for (;;)
		level_15();
}
