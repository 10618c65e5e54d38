/* SPDX-License-Identifier: GPL-2.0 */
/* Make a frame's caller, and check its address. */
#ifndef LBR_CS_UNWIND_CHECK_H
#define LBR_CS_UNWIND_CHECK_H

#include "unwind/frame/frame.h"

bool lbr_cs_register(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     unsigned int reg, u64 *value);
bool lbr_cs_is_frame_record(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 slot);

/* @frame->regs are filled in. */
void lbr_cs_set_caught(struct lbr_cs_frame *frame, u64 ip);
void lbr_cs_mark_uncalled(struct lbr_cs_unwinder *u, unsigned int index);

/* Start with a copy of @frame's registers. */
void lbr_cs_begin_caller(const struct lbr_cs_frame *frame, struct lbr_cs_candidate *found);

/* These set @found->check, and return whether it passed. */
bool lbr_cs_check(struct lbr_cs_unwinder *u, struct lbr_cs_candidate *found);
bool lbr_cs_apply_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		       const struct lbr_cs_rule *rule, struct lbr_cs_candidate *found);

/* Whether the call for which a landing was pushed is under way. @frame has its rbp. */
bool lbr_cs_landing_is_live(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

extern const struct lbr_cs_rule lbr_cs_frame_record_rule;

static inline void lbr_cs_set_register(struct lbr_cs_frame *frame, unsigned int reg, u64 word,
				       bool known, bool spilled)
{
	frame->regs[reg] = word;
	frame->known = (frame->known & ~BIT(reg)) | known << reg;
	frame->spilled = (frame->spilled & ~BIT(reg)) | spilled << reg;
	frame->skipped &= ~BIT(reg);
}

/* Whether a hop to the stack pointer @sp may go down, to another stack. */
static inline bool lbr_cs_may_switch_stack(const struct lbr_cs_frame *frame, u64 sp)
{
	return sp < frame->sp && frame->stack_switches < LBR_CS_MAX_STACK_SWITCHES;
}

static inline bool lbr_cs_is_code(const struct lbr_cs_candidate *found)
{
	return found->check == LBR_CS_CHECK_PASSED || found->check == LBR_CS_CHECK_UNCALLED;
}

static inline bool lbr_cs_may_be_code(const struct lbr_cs_candidate *found)
{
	return lbr_cs_is_code(found) || found->check == LBR_CS_CHECK_ABSENT;
}

/* The ABI's promise for a function's return address. */
static inline bool lbr_cs_is_aligned_slot(u64 slot)
{
	return slot % 16 == 8;
}

#endif
