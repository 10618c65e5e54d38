/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from walking forward, from the frame's address to where its function returns. */
#ifndef LBR_CS_UNWIND_EXIT_H
#define LBR_CS_UNWIND_EXIT_H

#include "unwind/code/rule.h"
#include "unwind/x86/flow.h"

enum lbr_cs_grade {
	LBR_CS_DOUBTFUL,	/* only with a second witness */
	LBR_CS_IF_ALIGNED,	/* likely, if the slot turns out to be aligned */
	LBR_CS_LIKELY,		/* right unless a call on the way never returns */
	LBR_CS_CERTAIN,
};

struct lbr_cs_candidate {
	struct lbr_cs_rule rule;
	enum lbr_cs_grade grade;
};

/* An indirect jump can be read in two ways. */
#define LBR_CS_MAX_READINGS	2

bool lbr_cs_enters_handler(struct lbr_cs_flow *walk);
unsigned int lbr_cs_exit_rules(struct lbr_cs_flow *walk, struct lbr_cs_candidate *candidates);

#endif
