/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a cut chain that follows the marker. */
#ifndef LBR_CS_UNWIND_FALLBACK_H
#define LBR_CS_UNWIND_FALLBACK_H

#include "unwind/unwind.h"

/* The parts of stacks that hold the established frames: one more for each step down. */
struct lbr_cs_explained {
	unsigned int count;
	struct {
		u64 start, end;
	} ranges[LBR_CS_MAX_STACK_SWITCHES + 1];
};

/* Set @chain->length, after adding the marker and frames to its @chain->nr if there are any. */
void lbr_cs_fall_back(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		      const struct lbr_cs_explained *explained, struct lbr_cs_chain *chain);

#endif
