/* SPDX-License-Identifier: GPL-2.0 */
/* The calls and returns between two states of one ring. Pure, and bounded. */
#ifndef LBR_CS_SKID_H
#define LBR_CS_SKID_H

#include <linux/types.h>

#include "lbr/lbr.h"

/**
 * struct lbr_cs_sources - the source addresses (FROM) of a ring's entries, newest first
 * @from: calls and placeholders. A zero is the end of the stack.
 * @nr: how many were read
 */
struct lbr_cs_sources {
	u64 from[LBR_CS_MAX_CALLS];
	unsigned int nr;
};

/*
 * Find the fewest returns and calls that lead from @earlier to @later, and set
 * @skid's nr_returned, nr_entered and is_joined. Return false if there are too many.
 */
bool lbr_cs_skid_align(const struct lbr_cs_sources *earlier, const struct lbr_cs_sources *later,
		       struct lbr_cs_skid *skid);

#endif
