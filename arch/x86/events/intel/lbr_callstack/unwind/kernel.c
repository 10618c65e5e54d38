// SPDX-License-Identifier: GPL-2.0
/* What the kernel has recorded: signal frames, and the stack pointer that a process began with. */
#include "unwind/frame/evidence.h"
#include "unwind/frame/scan.h"
#include "unwind/methods.h"
#include "unwind/x86/idioms.h"

#define START_CODE_WORDS	8
#define CONTEXT_COST		400

/* Offsets in the kernel's struct ucontext, in words. */
#define UC_REGISTERS	5
#define UC_IP		(UC_REGISTERS + LBR_CS_NR_REGS)
#define UC_SEGMENTS	(UC_IP + 2)
#define USER_CS		0x33

/* Start-up code of an unknown shape is too close to the stack's start to have a caller. */
bool lbr_cs_by_empty_stack(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return lbr_cs_holds_no_return(u, frame->sp, u->sample->start_stack, START_CODE_WORDS) &&
	       lbr_cs_propose_root(u, frame, LBR_CS_KERNEL);
}

static enum lbr_cs_check read_context(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				      struct lbr_cs_frame *caller)
{
	static const u8 order[LBR_CS_NR_REGS] = {
		LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11, LBR_CS_R12, LBR_CS_R13, LBR_CS_R14,
		LBR_CS_R15, LBR_CS_DI, LBR_CS_SI, LBR_CS_BP, LBR_CS_BX, LBR_CS_DX, LBR_CS_AX,
		LBR_CS_CX, LBR_CS_SP,
	};
	u64 context[UC_SEGMENTS + 1], *regs = lbr_cs_next_registers(u, frame);
	int i;

	*u->code.budget -= CONTEXT_COST;
	if (!lbr_cs_read(u->code.memory, frame->sp, context, sizeof(context)) ||
	    (u16)context[UC_SEGMENTS] != USER_CS || !lbr_cs_is_user_address(context[UC_IP]))
		return LBR_CS_CHECK_NO_WORD;
	for (i = 0; i < LBR_CS_NR_REGS; i++)
		regs[order[i]] = context[UC_REGISTERS + i];
	*caller = (struct lbr_cs_frame){
		context[UC_IP], regs[LBR_CS_SP], .regs = regs, .arrival = LBR_CS_INTERRUPTED,
	};
	if (caller->ip < u->sample->min_address)
		return LBR_CS_CHECK_LOW;
	return caller->sp > frame->sp || lbr_cs_may_switch_stack(u, frame, caller->sp) ?
	       LBR_CS_CHECK_PASSED : LBR_CS_CHECK_NO_WORD;
}

/* The caller is the frame that the signal interrupted, on whichever stack. */
bool lbr_cs_by_signal_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_step step = {};

	if (!lbr_cs_is_sigreturn(&u->code, frame->ip) &&
	    !(lbr_cs_is_interrupted(frame) && lbr_cs_is_within_sigreturn(&u->code, frame->ip)))
		return false;
	step.check = read_context(u, frame, &step.caller);
	return lbr_cs_submit(u, frame, &step, LBR_CS_KERNEL | LBR_CS_THIS_STACK);
}
