// SPDX-License-Identifier: GPL-2.0
/*
 * The calls and returns between a PEBS record and its interrupt. The rings differ only
 * at their new ends:
 *
 *	in the record		returned | common ...
 *	at the interrupt	 entered | common ...
 */
#include <linux/minmax.h>

#include "lbr/skid.h"

/* Whether the two rings are the same from their entries @old and @new on. */
static bool share_the_rest(const struct lbr_cs_sources *earlier, unsigned int old,
			   const struct lbr_cs_sources *later, unsigned int new)
{
	if (old >= earlier->nr || new >= later->nr || earlier->from[old] != later->from[new])
		return false;
	for (; old < earlier->nr && new < later->nr; old++, new++) {
		/* Calls that have returned since may have pushed the oldest entries out. */
		if (!later->from[new])
			return !earlier->from[old] || old + LBR_CS_MAX_SKID >= earlier->nr;
		if (earlier->from[old] != later->from[new])
			return false;
	}
	return true;
}

bool lbr_cs_skid_align(const struct lbr_cs_sources *earlier, const struct lbr_cs_sources *later,
		       struct lbr_cs_skid *skid)
{
	unsigned int moves, returned;

	for (moves = 0; moves <= 2 * LBR_CS_MAX_SKID; moves++) {
		unsigned int most = min_t(unsigned int, moves, LBR_CS_MAX_SKID);

		for (returned = moves - most; returned <= most; returned++) {
			if (!share_the_rest(earlier, returned, later, moves - returned))
				continue;
			skid->nr_returned = returned;
			skid->nr_entered = moves - returned;
			/* If the common part is empty, more returns may have gone unrecorded. */
			skid->is_joined = earlier->from[returned];
			return true;
		}
	}
	return false;
}
