/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from following the code, from a function's start to the frame's address. */
#ifndef LBR_CS_UNWIND_PROLOGUE_H
#define LBR_CS_UNWIND_PROLOGUE_H

#include "unwind/frame/frame.h"

#define LBR_CS_PROLOGUE_STEPS	40
#define LBR_CS_PATH_STEPS	300

/**
 * struct lbr_cs_start - a function that the frame may belong to
 * @address: its first instruction, or a stub that leads there
 * @call: the call that must have made the frame, or NULL for any
 * @max_steps: instructions to follow
 * @max_arguments: words that a sample may find pushed for a call
 * @trusted: a prologue that fits exactly is enough
 */
struct lbr_cs_start {
	u64 address;
	const struct lbr_cs_call *call;
	unsigned int max_steps;
	int max_arguments;
	bool trusted;
};

/* With less than this, outer frames would not get their share. */
static inline bool lbr_cs_can_afford_path(const struct lbr_cs_unwinder *u)
{
	return *u->code.budget > 2 * u->code.reserve;
}

s32 lbr_cs_size_with_frame_pointer(struct lbr_cs_unwinder *u, u64 start);
bool lbr_cs_read_dispatcher(struct lbr_cs_unwinder *u, u64 start, struct lbr_cs_rule *rule);

/*
 * How well @start explains @frame:
 *
 * doubtful	its prologue fits rbp alone, as after alloca
 * plausible	its prologue fits, but no path leads to the address
 * likely	its prologue fits, and the steps were too few to tell more
 * certain	a path leads to the address, or its prologue fits and its branches span that
 */
enum lbr_cs_confidence lbr_cs_try_start(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
					const struct lbr_cs_start *start,
					struct lbr_cs_candidate *found);

#endif
