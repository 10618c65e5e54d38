/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Learn where the current frame's function begins from a call to it: one in the
 * ring, or one on the stack. True comes with a rule that leads to s->caller.
 */
#ifndef LBR_CS_UNWIND_LEADS_H
#define LBR_CS_UNWIND_LEADS_H

#include "unwind/frame/frame.h"

#define LBR_CS_PROLOGUE_STEPS	40
#define LBR_CS_ENTRY_STEPS	300
/* A search starts no new walk with less, so that outer frames get their share. */
#define LBR_CS_RESERVE		600

static inline bool lbr_cs_can_afford_walk(const struct lbr_cs_scratch *s)
{
	return s->code.budget > LBR_CS_RESERVE;
}

bool lbr_cs_may_contain_frame(struct lbr_cs_scratch *s, u64 entry);
bool lbr_cs_from_expected_call(struct lbr_cs_scratch *s, unsigned int max_steps,
			       struct lbr_cs_rule *rule);
bool lbr_cs_from_ring(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_from_call_sites(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_callee_agrees(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
			  unsigned int max_steps);

#endif
