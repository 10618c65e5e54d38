// SPDX-License-Identifier: GPL-2.0
/* Go 1.24. */
#include "unwind/runtimes/runtimes.h"

/* A goroutine's function returns to the second byte of goexit: padding; nop; call; nop */
static bool is_goroutine_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address - 2, "\xcc\x90\xe8") &&
	       lbr_cs_matches(code, address + 5, "\x90");
}

/* morestack starts the scheduler's stack afresh: mov n(%rbx), %rsp; ...; call; call; ret */
static bool is_scheduler_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xe8") && lbr_cs_matches(code, address + 5, "\xc3") &&
	       (lbr_cs_matches(code, address - 13, "\x48\x8b\x63") ||
		lbr_cs_matches(code, address - 16, "\x48\x8b\x63"));
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return (is_goroutine_start(&u->code, frame->ip) ||
		(frame->arrival == LBR_CS_CALLED && is_scheduler_start(&u->code, frame->ip))) &&
	       lbr_cs_propose_root(u, frame, LBR_CS_PATTERN);
}

/*
 * The signal handler preempts a goroutine by making its context look as if it had called
 * asyncPreempt, which has not run yet: push %rbp; mov %rsp, %rbp; pushf
 */
static void amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  struct lbr_cs_step *step)
{
	struct lbr_cs_frame *caller = &step->caller;
	u64 ip;

	if (lbr_cs_is_interrupted(caller) &&
	    lbr_cs_matches(&u->code, caller->ip, "\x55\x48\x89\xe5\x9c") &&
	    lbr_cs_read_stack(u->code.memory, caller->sp, &ip) && ip >= u->sample->min_address &&
	    lbr_cs_is_user_address(ip)) {
		caller->ip = ip;
		caller->sp += 8;
	}
}

const struct lbr_cs_runtime lbr_cs_go = {
	.propose = propose,
	.is_pushed_return = is_goroutine_start,
	.amend = amend,
};
