/* SPDX-License-Identifier: GPL-2.0 */
/* The true chain and a ring of 16, kept by watching every instruction. */
#ifndef STEP_TRUTH_H
#define STEP_TRUTH_H

#include "process.h"

#define RING_DEPTH	16

struct truth *truth_new(struct lbr_cs_memory *memory);
/* One instruction led from @before to @after. */
void truth_step(struct truth *truth, const struct lbr_cs_sample *before,
		const struct lbr_cs_sample *after);
/* A signal arrived at @before, and @after is the start of its handler. */
void truth_signal(struct truth *truth, const struct lbr_cs_sample *before,
		  const struct lbr_cs_sample *after);
/* Returns the length. A coroutine's chain lacks the return address planted below it. */
unsigned int truth_chain(const struct truth *truth, u64 ip, u64 *chain, bool *in_coroutine);
unsigned int truth_ring(const struct truth *truth, struct lbr_cs_call *calls);

#endif
