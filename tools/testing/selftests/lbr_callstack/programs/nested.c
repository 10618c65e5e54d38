// SPDX-License-Identifier: GPL-2.0
/* For stock tools, which show names: main() calls outer(), then middle(), then inner(). */
#include <stdlib.h>
#include <sys/syscall.h>

#include "../lib/workload.h"

static FRAME void inner(void)
{
	spin(50000);
	inline_syscall(SYS_getppid, 0, 0, 0);
}

static FRAME void middle(void)
{
	inner();
	NO_TAIL_CALL();
}

static FRAME void outer(void)
{
	middle();
	NO_TAIL_CALL();
}

/* Without an argument, it runs until it is killed. */
int main(int argc, char **argv)
{
	for (unsigned long rounds = argc > 1 ? atol(argv[1]) : -1; rounds; rounds--)
		outer();
	return 0;
}
