/* SPDX-License-Identifier: GPL-2.0 */
/* Apply a rule to the current frame, and test the caller that it gives. */
#ifndef LBR_CS_UNWIND_HOP_H
#define LBR_CS_UNWIND_HOP_H

#include "unwind/frame/frame.h"

#define LBR_CS_MAX_STACK_SWITCHES	8

enum lbr_cs_verdict {
	LBR_CS_HOP_PROVED,	/* the address follows a call, or is a landmark */
	LBR_CS_HOP_UNCALLED,	/* it is code, but follows no call */
	LBR_CS_HOP_ABSENT,	/* its page is not mapped in */
	LBR_CS_HOP_NO_CODE,
	LBR_CS_HOP_LOW,
	LBR_CS_HOP_BAD_STACK,
};

bool lbr_cs_register(struct lbr_cs_scratch *s, unsigned int reg, u64 *value);
bool lbr_cs_is_frame_record(struct lbr_cs_scratch *s, u64 slot);
void lbr_cs_set_interrupted(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame, u64 ip,
			    const u64 *regs);
void lbr_cs_look_up_interrupted(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame);
enum lbr_cs_verdict lbr_cs_prove(struct lbr_cs_scratch *s, struct lbr_cs_frame *caller);
enum lbr_cs_verdict lbr_cs_hop(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule);

/* Even with five levels of page tables. */
static inline bool lbr_cs_is_user_address(u64 address)
{
	return !(address >> 56);
}

/* The ABI's promise for a function's return address. */
static inline bool lbr_cs_is_aligned_slot(u64 slot)
{
	return slot % 16 == 8;
}

static inline bool lbr_cs_resolve(struct lbr_cs_memory *memory, struct lbr_cs_lazy *lazy)
{
	u64 value;

	if (lazy->held != LBR_CS_HELD_ADDRESS)
		return lazy->held == LBR_CS_HELD_VALUE;
	if (!lbr_cs_read_stack(memory, lazy->word, &value))
		return false;
	*lazy = (struct lbr_cs_lazy){ value, LBR_CS_HELD_VALUE };
	return true;
}

#endif
