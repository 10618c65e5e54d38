// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "unwind/frame/runtime.h"
#include "unwind/runtimes/runtimes.h"

/* What it costs to put one question to all of them, besides reading code. */
#define ROUND_COST	400

static const struct lbr_cs_runtime *const runtimes[] = {
	&lbr_cs_hotspot, &lbr_cs_v8, &lbr_cs_libc, &lbr_cs_go, &lbr_cs_boost, &lbr_cs_erlang,
	&lbr_cs_libgcc, &lbr_cs_luajit, &lbr_cs_sbcl, &lbr_cs_dotnet, &lbr_cs_wine,
};

bool lbr_cs_by_runtime(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	int i;

	*u->code.budget -= 2 * ROUND_COST;
	for (i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->propose && runtimes[i]->propose(u, frame))
			return true;
	return false;
}

bool lbr_cs_is_pushed_return(struct lbr_cs_code *code, u64 address)
{
	int i;

	*code->budget -= ROUND_COST;
	for (i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_pushed_return && runtimes[i]->is_pushed_return(code, address))
			return true;
	return false;
}

bool lbr_cs_runtime_ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			      struct lbr_cs_flow *flow)
{
	int i;

	*u->code.budget -= ROUND_COST;
	for (i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->ends_path && runtimes[i]->ends_path(u, frame, flow))
			return true;
	return false;
}

void lbr_cs_runtime_amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_step *step)
{
	int i;

	*u->code.budget -= ROUND_COST;
	for (i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->amend)
			runtimes[i]->amend(u, frame, step);
}
