// SPDX-License-Identifier: GPL-2.0
/* An ordinary program, which is built with several compilers and options. */
#include "../lib/truth.h"

#define NR_NUMBERS	8

static FRAME unsigned int scramble(unsigned int value)
{
	NOTE_CHAIN();
	return value * 1103515245 + 12345;
}

static FRAME unsigned int fill(unsigned int *numbers, unsigned int seed)
{
	NOTE_CHAIN();
	/* Unrolled, the loop would give scramble() several chains. */
#pragma GCC unroll 1
	for (int i = 0; i < NR_NUMBERS; i++) {
		seed = scramble(seed);
		numbers[i] = seed;
	}
	return seed;
}

static FRAME unsigned int mix(const unsigned int *numbers)
{
	unsigned int sum = 0;

	NOTE_CHAIN();
	for (int i = 0; i < NR_NUMBERS; i++) {
		switch (numbers[i] >> 29) {
		case 0:
			sum += numbers[i];
			break;
		case 1:
			sum ^= numbers[i] >> 3;
			break;
		case 2:
			sum *= 3;
			break;
		case 3:
			sum -= i;
			break;
		case 4:
			sum /= numbers[i];
			break;
		default:
			sum++;
		}
	}
	return sum;
}

int main(int argc, char **argv)
{
	unsigned int numbers[NR_NUMBERS];
	unsigned int seed = argc;

	for (;;) {
		seed = fill(numbers, seed);
		seed += mix(numbers);
	}
}
