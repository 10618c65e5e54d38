// SPDX-License-Identifier: GPL-2.0
/*
 * A forking server with much code: workers NUMBER SIZE. Each request goes down a random
 * path through 512 functions. The total work is the same for any number of workers.
 */
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "handlers.h"

#define DEPTH		60
#define REQUESTS	400
#define SPINS		50000

void serve(int depth)
{
	if (depth)
		handlers[random() % nr_handlers](depth - 1);
	else
		for (int i = 0; i < SPINS; i++)
			asm volatile("");
}

static void work(int worker, int requests)
{
	srandom(worker + 1);
	while (requests--) {
		serve(DEPTH);
		sched_yield();
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	int workers = argc == 3 ? atoi(argv[1]) : 0, status;

	if (workers < 1)
		errx(2, "usage: workers NUMBER SIZE");
	for (int i = 0; i < workers; i++)
		if (!fork())
			work(i, REQUESTS * atoi(argv[2]) / workers);
	while (workers--)
		if (wait(&status) < 0 || status)
			errx(1, "a worker failed");
	return 0;
}
