// SPDX-License-Identifier: GPL-2.0
/*
 * libgcc 14. It enters an exception's handler by overwriting its own saved registers and
 * return address with the handler's, calling one hook, and jumping there:
 *
 *	mov %rcx, %rsp; pop %rcx; jmp *%rcx
 */
#include "unwind/runtimes/runtimes.h"
#include "unwind/x86/callsite.h"

#define EH_RETURN	"\x48\x89\xcc\x59\xff\xe1"
#define RAISE_SIZE	1024	/* of _Unwind_RaiseException() and its like */
#define REACH		256	/* from the first overwritten word to the jump */
#define MAX_STEPS	64

static bool reaches_goal(struct lbr_cs_flow *flow)
{
	while (lbr_cs_flow_next(flow, MAX_STEPS) < LBR_CS_FLOW_PAUSED)
		if (flow->event == LBR_CS_AT_GOAL)
			return true;
	return false;
}

/* Whether the jump is near, and no call but the hook lies on the way to it. */
static bool is_overwriting(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_flow *flow = &u->flow;
	u8 bytes[REACH];
	int i = 0;

	*u->code.budget -= 4 * REACH;
	if (!lbr_cs_read(u->code.memory, frame->ip - 4, bytes, REACH))
		return false;
	while (i < REACH - 2 && !(bytes[i] == 0x59 && bytes[i + 1] == 0xff && bytes[i + 2] == 0xe1))
		i++;
	if (i == REACH - 2)
		return false;
	lbr_cs_flow_begin(flow, &u->code, frame->ip, frame->ip - 3 + i);
	return lbr_cs_matches(&u->code, frame->ip - 7 + i, EH_RETURN) && reaches_goal(flow) &&
	       flow->path.calls <= 1;
}

/*
 * From there on the saved registers are in doubt. The return address is still the true
 * one if it follows a call to this function.
 */
static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_rule rule = lbr_cs_frame_record_rule();
	struct lbr_cs_step step;
	u64 callee = 0;

	if (lbr_cs_is_generated(&u->code, frame->ip) || !is_overwriting(u, frame))
		return false;
	lbr_cs_rule_save(&rule, LBR_CS_KEPT_BP, LBR_CS_NOWHERE, 0);
	if (lbr_cs_try_rule(u, frame, rule, &step))
		callee = lbr_cs_callee(&u->code, step.caller.ip);
	if (!callee || frame->ip - lbr_cs_skip_stubs(&u->code, callee) >= RAISE_SIZE)
		return lbr_cs_give_up(u, frame);
	return lbr_cs_submit(u, frame, &step, LBR_CS_PATTERN | LBR_CS_THIS_STACK);
}

const struct lbr_cs_runtime lbr_cs_libgcc = {
	.propose = propose,
};
