// SPDX-License-Identifier: GPL-2.0
/* Where chains end, and where signals come in. */
#include "unwind/frame/check.h"
#include "unwind/frame/scan.h"
#include "unwind/methods.h"
#include "unwind/x86/stubs.h"

/* The initial stack pointer may have been aligned, or had arguments popped. */
#define START_SLACK		32
#define START_CODE_WORDS	8
#define MATCH_COST		400

/* Offsets in the kernel's struct ucontext, in words. */
#define UC_REGISTERS	5
#define UC_IP		(UC_REGISTERS + LBR_CS_NR_REGS)
#define UC_SEGMENTS	(UC_IP + 2)
#define USER_CS		0x33

bool lbr_cs_is_first_frame(const struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return frame->sp - u->sample->start_stack <= START_SLACK;
}

/* Erlang starts each process's stack with a frame record: a zero, and a label in its code. */
static bool is_planted_record(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 bp;

	return frame->interrupted && !frame->caught && (frame->spilled & BIT(LBR_CS_BP)) &&
	       frame->regs[LBR_CS_BP] == frame->slot - 8 &&
	       lbr_cs_register(u, frame, LBR_CS_BP, &bp) && !bp &&
	       lbr_cs_is_generated(&u->code, frame->ip);
}

enum lbr_cs_confidence lbr_cs_by_root(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				      struct lbr_cs_candidate *found)
{
	*u->code.budget -= MATCH_COST;
	if (!lbr_cs_is_planted_root(&u->code, frame->ip) && !is_planted_record(u, frame) &&
	    (frame->interrupted || !lbr_cs_is_called_root(&u->code, frame->ip)))
		return LBR_CS_NONE;
	found->role = LBR_CS_NO_CALLER;
	return LBR_CS_CERTAIN;
}

/* Start-up code of an unknown shape: too close to the stack's start to have a caller. */
enum lbr_cs_confidence lbr_cs_by_empty_stack(struct lbr_cs_unwinder *u,
					     const struct lbr_cs_frame *frame,
					     struct lbr_cs_candidate *found)
{
	if (!lbr_cs_holds_no_return(u, frame->sp, u->sample->start_stack, START_CODE_WORDS))
		return LBR_CS_NONE;
	found->role = LBR_CS_NO_CALLER;
	return LBR_CS_PLAUSIBLE;
}

/* The caller is the frame that the signal interrupted, on whichever stack. */
enum lbr_cs_confidence lbr_cs_by_signal_frame(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	static const u8 order[LBR_CS_NR_REGS] = {
		LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11, LBR_CS_R12, LBR_CS_R13, LBR_CS_R14,
		LBR_CS_R15, LBR_CS_DI, LBR_CS_SI, LBR_CS_BP, LBR_CS_BX, LBR_CS_DX, LBR_CS_AX,
		LBR_CS_CX, LBR_CS_SP,
	};
	struct lbr_cs_frame *caller = &found->caller;
	u64 context[UC_SEGMENTS + 1];
	int i;

	*u->code.budget -= MATCH_COST;
	if (!lbr_cs_is_sigreturn(&u->code, frame->ip) &&
	    !(frame->interrupted && lbr_cs_is_within_sigreturn(&u->code, frame->ip)))
		return LBR_CS_NONE;

	*u->code.budget -= MATCH_COST;
	lbr_cs_begin_caller(frame, found);
	if (!lbr_cs_read(u->code.memory, frame->sp, context, sizeof(context)) ||
	    (u16)context[UC_SEGMENTS] != USER_CS)
		return LBR_CS_CERTAIN;
	for (i = 0; i < LBR_CS_NR_REGS; i++)
		caller->regs[order[i]] = context[UC_REGISTERS + i];
	/* Go's handler preempts by faking a call, to "push %rbp; mov %rsp, %rbp; pushf". */
	if (lbr_cs_matches(&u->code, context[UC_IP], "\x55\x48\x89\xe5\x9c") &&
	    lbr_cs_read_stack(u->code.memory, caller->regs[LBR_CS_SP], &context[UC_IP]))
		caller->regs[LBR_CS_SP] += 8;
	lbr_cs_set_caught(caller, context[UC_IP]);

	if (!lbr_cs_is_user_address(caller->ip))
		return LBR_CS_CERTAIN;
	if (caller->ip < u->sample->min_address)
		found->check = LBR_CS_CHECK_LOW;
	else if (caller->sp > frame->sp || frame->stack_switches < LBR_CS_MAX_STACK_SWITCHES)
		found->check = LBR_CS_CHECK_PASSED;
	return LBR_CS_CERTAIN;
}
