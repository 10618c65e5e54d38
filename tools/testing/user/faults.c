// SPDX-License-Identifier: GPL-2.0
/*
 * Two functions that fault at very different rates. Sampling by frequency
 * gives them about as many samples, with periods that are far apart.
 */
#include <sys/mman.h>

#define PAGE 4096L

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void touch(long pages, long pause)
{
	char *memory = mmap(0, pages * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++) {
		memory[page * PAGE] = 1;
		for (long i = 0; i < pause; i++)
			sink++;
	}
	munmap(memory, pages * PAGE);
}

static __attribute__((noipa)) void seldom(void)
{
	touch(1000, 100000);
}

static __attribute__((noipa)) void often(void)
{
	for (int i = 0; i < 10; i++)
		touch(5000, 0);
}

int main(void)
{
	seldom();
	often();
	return 0;
}
