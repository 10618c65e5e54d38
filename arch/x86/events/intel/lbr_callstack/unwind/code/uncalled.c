// SPDX-License-Identifier: GPL-2.0
#include "unwind/boundary.h"
#include "unwind/code/function_start.h"
#include "unwind/code/uncalled.h"
#include "unwind/frame/check.h"

/* Whether the sampled ret or jmp follows a push, or a move to the top of the stack. */
static bool jumps_through_stack(struct lbr_cs_scratch *s)
{
	struct lbr_cs_insn insn;
	u64 ip = s->frame->ip;
	u8 before[6];

	if (!s->frame->regs || s->caller->slot != s->frame->sp ||
	    !lbr_cs_fetch(&s->code, ip, &insn) || insn.op < LBR_CS_OP_JUMP ||
	    insn.op == LBR_CS_OP_BRANCH ||
	    !lbr_cs_read(s->code.memory, ip - sizeof(before), before, sizeof(before)))
		return false;
	return (before[5] & 0xf8) == 0x50 || before[1] == 0x68 ||	/* a register, a constant */
	       (before[0] == 0xff && before[1] == 0x35) ||		/* a global */
	       (before[3] == 0x89 && (before[4] & 0xc7) == 0x04 && before[5] == 0x24);
}

/* The same for the first switch to a coroutine, whose entry lies on its planted return. */
static bool enters_coroutine(struct lbr_cs_scratch *s)
{
	u64 word;

	return s->frame->regs && !lbr_cs_is_aligned_slot(s->caller->slot) &&
	       lbr_cs_read_stack(s->code.memory, s->caller->sp, &word) &&
	       lbr_cs_is_planted_return(&s->code, word);
}

/* @rule has led to s->caller, whose address is code but follows no call. */
enum lbr_cs_pushed lbr_cs_classify_pushed(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	if (lbr_cs_is_detached(rule) || jumps_through_stack(s) || enters_coroutine(s))
		return LBR_CS_PUSHED_TARGET;
	if (lbr_cs_is_frame_record(s, s->caller->slot))
		return LBR_CS_PUSHED_RECORDED;
	if (lbr_cs_looks_like_entry(&s->code, s->caller->ip))
		return LBR_CS_PUSHED_POINTER;
	return LBR_CS_PUSHED_LABEL;
}
