/* SPDX-License-Identifier: GPL-2.0 */
/* Code that is known by its shape: where chains end, and where signals come in. */
#ifndef LBR_CS_UNWIND_LANDMARK_H
#define LBR_CS_UNWIND_LANDMARK_H

#include "unwind/frame/frame.h"

/* The initial stack pointer may have been aligned, or had arguments popped. */
#define LBR_CS_START_SLACK	32

static inline bool lbr_cs_at_start_of_stack(const struct lbr_cs_scratch *s, u64 sp)
{
	return sp - s->sample->start_stack <= LBR_CS_START_SLACK;
}

bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address);
bool lbr_cs_is_planted_return(struct lbr_cs_code *code, u64 address);
bool lbr_cs_landmark_rule(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_hop_over_signal(struct lbr_cs_scratch *s);

#endif
