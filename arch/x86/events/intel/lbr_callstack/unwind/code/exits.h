/* SPDX-License-Identifier: GPL-2.0 */
/* What a path says about the frame, where it leaves its function. */
#ifndef LBR_CS_UNWIND_EXITS_H
#define LBR_CS_UNWIND_EXITS_H

#include "unwind/frame/frame.h"

/**
 * struct lbr_cs_reading - a rule, judged by the code alone
 * @rule: the rule
 * @confidence: one that is likely is right unless a call on the way never
 *	returns. A plausible one is likely if its slot turns out to be aligned.
 */
struct lbr_cs_reading {
	struct lbr_cs_rule rule;
	enum lbr_cs_confidence confidence;
};

/* An indirect jump can be read in two ways. */
#define LBR_CS_MAX_READINGS	2

bool lbr_cs_enters_handler(struct lbr_cs_flow *flow);
unsigned int lbr_cs_exit_rules(struct lbr_cs_flow *flow, struct lbr_cs_reading *readings);

#endif
