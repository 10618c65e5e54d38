/* SPDX-License-Identifier: GPL-2.0 */
/* The methods that read machine code. Each leaves the rule that it found in the candidate. */
#ifndef LBR_CS_UNWIND_CODE_METHODS_H
#define LBR_CS_UNWIND_CODE_METHODS_H

#include "unwind/frame/frame.h"

/* learned.c: what these found earlier at the same place. */
lbr_cs_method lbr_cs_by_learned_rule;

/* linked_call.c: the caller has begun to make the frame. */
lbr_cs_method lbr_cs_by_linked_call;

/* epilogue.c: follow the code to a return. Each goes on where the one before stopped. */
lbr_cs_method lbr_cs_by_near_epilogue, lbr_cs_by_epilogue, lbr_cs_by_far_epilogue;
/* After those: whether the function seems to have no way out. */
bool lbr_cs_found_no_way_out(const struct lbr_cs_unwinder *u);
/* For LBR_CS_RULE_OVERWRITTEN. */
bool lbr_cs_hop_if_intact(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_candidate *found);

/* callers.c: a call, in the ring or on the stack, names the function's start. */
lbr_cs_method lbr_cs_by_hinted_prologue, lbr_cs_by_hinted_path;
lbr_cs_method lbr_cs_by_call_on_stack, lbr_cs_by_dispatcher;
/* Whether the function that @caller called has its frame just there. */
bool lbr_cs_callee_agrees(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  const struct lbr_cs_frame *caller, unsigned int max_steps);

/* function_start.c: the look of the code does. */
lbr_cs_method lbr_cs_by_function_start, lbr_cs_by_nearest_prologue;
u64 lbr_cs_find_fixed_prologue(struct lbr_cs_unwinder *u, u64 address, unsigned int reach);
bool lbr_cs_looks_like_function(struct lbr_cs_code *code, u64 address);

/*
 * uncalled.c: whether the chain may go on with @found. If its address has not
 * passed the check, this gives it a role, or says in @cut why it has none.
 */
bool lbr_cs_accept(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   struct lbr_cs_candidate *found, enum lbr_cs_end *cut);

#endif
