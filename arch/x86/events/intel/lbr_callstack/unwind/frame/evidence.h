/* SPDX-License-Identifier: GPL-2.0 */
/* Any method may propose a caller. Only these functions make it a frame of the chain. */
#ifndef LBR_CS_UNWIND_EVIDENCE_H
#define LBR_CS_UNWIND_EVIDENCE_H

#include "unwind/frame/rule.h"
#include "unwind/x86/uprobe.h"

/* Set @step->check, and @step->caller.arrival if the address is known to be pushed. */
void lbr_cs_check(struct lbr_cs_unwinder *u, struct lbr_cs_step *step);

/* Apply @rule to @frame, and check the result. Return whether that may be a caller. */
bool lbr_cs_try_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     struct lbr_cs_rule rule, struct lbr_cs_step *step);

/*
 * Add @evidence for the checked @step to what earlier proposals had for the same slot.
 * Return true if that settles the frame; @u->step then says how.
 */
bool lbr_cs_submit(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   struct lbr_cs_step *step, u16 evidence);

/* Both of the above. */
bool lbr_cs_propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		    struct lbr_cs_rule rule, u16 evidence);

static inline bool lbr_cs_propose_root(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				       u16 evidence)
{
	return lbr_cs_propose(u, frame, lbr_cs_slot_rule(LBR_CS_OUTERMOST, 0), evidence);
}

/* Whether a step from @frame to the stack pointer @sp may go down, to another stack. */
static inline bool lbr_cs_may_switch_stack(const struct lbr_cs_unwinder *u,
					   const struct lbr_cs_frame *frame, u64 sp)
{
	return sp + LBR_CS_RED_ZONE < frame->sp && u->stack_switches < LBR_CS_MAX_STACK_SWITCHES;
}

/* The ABI's promise for a function's return address. */
static inline bool lbr_cs_is_aligned_slot(u64 slot)
{
	return slot % 16 == 8;
}

#endif
