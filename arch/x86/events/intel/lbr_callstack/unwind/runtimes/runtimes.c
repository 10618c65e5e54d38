// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "unwind/frame/runtime.h"
#include "unwind/runtimes/runtimes.h"

/* What it costs to put one question to all of them, besides reading code. */
#define ROUND_COST	400

static const struct lbr_cs_runtime *const runtimes[] = {
	&lbr_cs_hotspot, &lbr_cs_v8, &lbr_cs_libc, &lbr_cs_go, &lbr_cs_boost, &lbr_cs_erlang,
	&lbr_cs_libgcc, &lbr_cs_luajit, &lbr_cs_sbcl,
};

#define for_each_runtime(runtime) \
	for (runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes); runtime++)

bool lbr_cs_by_runtime(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	const struct lbr_cs_runtime *const *runtime;

	*u->code.budget -= 2 * ROUND_COST;
	for_each_runtime(runtime)
		if ((*runtime)->propose && (*runtime)->propose(u, frame))
			return true;
	return false;
}

bool lbr_cs_is_pushed_return(struct lbr_cs_code *code, u64 address)
{
	const struct lbr_cs_runtime *const *runtime;

	*code->budget -= ROUND_COST;
	for_each_runtime(runtime)
		if ((*runtime)->is_pushed_return && (*runtime)->is_pushed_return(code, address))
			return true;
	return false;
}

bool lbr_cs_runtime_ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			      struct lbr_cs_flow *flow)
{
	const struct lbr_cs_runtime *const *runtime;

	*u->code.budget -= ROUND_COST;
	for_each_runtime(runtime)
		if ((*runtime)->ends_path && (*runtime)->ends_path(u, frame, flow))
			return true;
	return false;
}

void lbr_cs_runtime_amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_step *step)
{
	const struct lbr_cs_runtime *const *runtime;

	*u->code.budget -= ROUND_COST;
	for_each_runtime(runtime)
		if ((*runtime)->amend)
			(*runtime)->amend(u, frame, step);
}
