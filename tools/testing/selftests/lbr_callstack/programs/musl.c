// SPDX-License-Identifier: GPL-2.0
/* For a static link with musl, which has no unwind tables: each function passes its caller on. */
#include <sys/auxv.h>
#include <unistd.h>

#include "leaf.h"

#define CALLER	((uintptr_t)__builtin_return_address(0))

static struct truth truth = { .flags = TRUTH_UNKNOWN_LIBC, .nr = 4 };

static FRAME __attribute__((section("first_leaf"))) bool leaf(void)
{
	bool failed = false;

	if (!truth.start) {
		truth.start = (uintptr_t)first_leaf_start;
		truth.end = (uintptr_t)first_leaf_end;
		truth.callers[0] = CALLER;
		failed = write(TRUTH_FD, &truth, sizeof(truth)) != sizeof(truth);
	}
	spin(5);
	return failed;
}

static FRAME void middle(void)
{
	truth.callers[1] = CALLER;
	while (!leaf())
		;
}

int main(void)
{
	truth.callers[2] = CALLER;
	truth.callers[3] = getauxval(AT_ENTRY);
	middle();
	return 1;
}
