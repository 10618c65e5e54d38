// SPDX-License-Identifier: GPL-2.0
/* The JIT of Erlang/OTP 27, with frame pointers (+JPperf true). */
#include "unwind/runtimes/runtimes.h"

/* It ends the chain before it schedules: sub %rbp, %rbp; xor %edi, %edi; mov; call */
static bool is_scheduler_start(struct lbr_cs_code *code, const struct lbr_cs_frame *frame)
{
	return frame->arrival == LBR_CS_CALLED &&
	       lbr_cs_matches(code, frame->ip - 14, "\x48\x29\xed\x31\xff");
}

/* Each process's stack starts with a frame record: a zero, and a label in generated code. */
static bool is_process_start(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 bp;

	return frame->arrival == LBR_CS_JUMPED && frame->saved[LBR_CS_KEPT_BP] == frame->sp - 16 &&
	       lbr_cs_register(u, frame, LBR_CS_BP, &bp) && !bp;
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return (is_scheduler_start(&u->code, frame) || is_process_start(u, frame)) &&
	       lbr_cs_is_generated(&u->code, frame->ip) &&
	       lbr_cs_propose_root(u, frame, LBR_CS_PATTERN | LBR_CS_THIS_STACK);
}

const struct lbr_cs_runtime lbr_cs_erlang = {
	.propose = propose,
};
