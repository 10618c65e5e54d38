/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of rules that code analysis has found, shared by all CPUs and NMIs.
 *
 * A sequence number is odd while its rule is written. Nobody ever waits: a
 * reader that sees a change has a miss, and a second writer gives up.
 *
 * A rule serves only the address space that it was learned in. It leaned on that
 * process's stack and ring, and on what its owner chose to map around the code.
 */
#ifndef LBR_CS_UNWIND_LEARNED_H
#define LBR_CS_UNWIND_LEARNED_H

#include "unwind/frame/frame.h"

#define LBR_CS_LEARNED_SET_BITS	12
#define LBR_CS_LEARNED_WAYS	4

/**
 * struct lbr_cs_key - a place in code, and what shows that it has not changed
 * @address: of the sampled instruction, or a return address less one
 * @space: the address space
 * @page: the identity of the page at @address, and a bit for a return address
 * @code: the bytes around @address
 */
struct lbr_cs_key {
	u64 address;
	u64 space;
	u64 page;
	u64 code[2];
};

struct lbr_cs_learned_rule {
	u64 sequence;
	struct lbr_cs_key key;
	struct lbr_cs_rule rule;
};

struct lbr_cs_learned {
	struct lbr_cs_learned_rule sets[1 << LBR_CS_LEARNED_SET_BITS][LBR_CS_LEARNED_WAYS];
};

/* @rule has just led from @frame to its caller. */
void lbr_cs_learn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  struct lbr_cs_rule rule);

/* No rule was found. Only a search that had a @fair budget counts against the next. */
void lbr_cs_learn_failure(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, bool fair);

/* Whether the costly methods may yet find something at this place. */
bool lbr_cs_is_worth_a_search(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

#endif
