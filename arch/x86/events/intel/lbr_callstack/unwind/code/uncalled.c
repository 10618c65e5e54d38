// SPDX-License-Identifier: GPL-2.0
/* What an address can be that lies where a return address should, but fails the check. */
#include "unwind/code/methods.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/x86/stubs.h"

/* Whether the sampled ret or jmp follows a push, or a move to the top of the stack. */
static bool jumps_through_stack(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				const struct lbr_cs_frame *caller)
{
	struct lbr_cs_insn insn;
	u8 before[6];

	if (caller->slot != frame->sp || !lbr_cs_fetch(&u->code, frame->ip, &insn) ||
	    insn.op < LBR_CS_OP_JUMP || insn.op == LBR_CS_OP_BRANCH ||
	    !lbr_cs_read(u->code.memory, frame->ip - sizeof(before), before, sizeof(before)))
		return false;
	return (before[5] & 0xf8) == 0x50 || before[1] == 0x68 ||	/* a register, a constant */
	       (before[0] == 0xff && before[1] == 0x35) ||		/* a global */
	       (before[3] == 0x89 && (before[4] & 0xc7) == 0x04 && before[5] == 0x24);
}

/* The same for the first switch to a coroutine, whose function lies on its planted return. */
static bool enters_coroutine(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *caller)
{
	u64 word;

	return !lbr_cs_is_aligned_slot(caller->slot) &&
	       lbr_cs_read_stack(u->code.memory, caller->sp, &word) &&
	       lbr_cs_is_planted_return(&u->code, word);
}

static bool accept_uncalled(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			    struct lbr_cs_candidate *found)
{
	struct lbr_cs_frame *caller = &found->caller;

	caller->interrupted = true;
	if (lbr_cs_is_detached(&found->rule) ||
	    (frame->caught &&
	     (jumps_through_stack(u, frame, caller) || enters_coroutine(u, caller))))
		found->role = LBR_CS_JUMP_TARGET;
	else if (lbr_cs_is_frame_record(u, frame, caller->slot))
		found->role = LBR_CS_CALLER;	/* a frame-pointer walk reports it too */
	else if (!lbr_cs_looks_like_function(&u->code, caller->ip))
		found->role = LBR_CS_LABEL;
	else
		return false;			/* a function's pointer, so the rule is wrong */
	return true;
}

bool lbr_cs_accept(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   struct lbr_cs_candidate *found, enum lbr_cs_end *cut)
{
	const struct lbr_cs_rule *rule = &found->rule;
	const struct lbr_cs_frame *caller = &found->caller;

	*cut = LBR_CS_CUT_NO_RULE;
	switch (found->check) {
	case LBR_CS_CHECK_PASSED:
		/* A wrong rbp or a wrong guess can land on an outer frame, which passes too. */
		return (rule->base == LBR_CS_SP && rule->confidence == LBR_CS_CERTAIN) ||
		       (rule->base == LBR_CS_BP && rule->fixed_size) ||
		       rule->kind == LBR_CS_RULE_OVERWRITTEN ||
		       !lbr_cs_hints_object(u, frame, caller);
	case LBR_CS_CHECK_UNCALLED:
		return accept_uncalled(u, frame, found);
	case LBR_CS_CHECK_ABSENT:
		*cut = LBR_CS_CUT_MISSING_PAGE;
		return lbr_cs_hints_confirm(u, caller) ||
		       (lbr_cs_is_file(lbr_cs_region(u->code.memory, caller->ip - 1)) &&
			lbr_cs_is_frame_record(u, frame, caller->slot));
	case LBR_CS_CHECK_LOW:
		*cut = LBR_CS_CUT_LOW_ADDRESS;
		return false;
	case LBR_CS_CHECK_BAD_STACK:
		*cut = LBR_CS_CUT_BAD_STACK;
		return false;
	default:
		return false;
	}
}
