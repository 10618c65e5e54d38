/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of established rules that no table gave, shared by all CPUs and NMIs.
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
 * struct lbr_cs_fingerprint - what shows that the code at a place has not changed
 * @page: the identity of its page
 * @code: the bytes around it
 */
struct lbr_cs_fingerprint {
	u64 page;
	u64 code[2];
};

/**
 * struct lbr_cs_learning - what is known of a place
 * @rule: with LBR_CS_NO_RULE, its @extra counts the searches that were in vain
 * @evidence: that established it
 * @awaits_table: the code is a file's, whose table may yet be read
 * @wants_hints: the code is generated, or its file has no table
 */
struct lbr_cs_learning {
	struct lbr_cs_rule rule;
	u16 evidence;
	bool awaits_table, wants_hints;
};

/*
 * The fields of a struct lbr_cs_learning are apart, so that this fills one cache line.
 * The key is the place, and how the frame came there.
 */
struct lbr_cs_learned_rule {
	u32 sequence;
	u16 evidence;
	bool awaits_table, wants_hints;
	u64 key, space;
	struct lbr_cs_fingerprint fingerprint;
	struct lbr_cs_rule rule;
};

struct lbr_cs_learned {
	struct lbr_cs_learned_rule sets[1 << LBR_CS_LEARNED_SET_BITS][LBR_CS_LEARNED_WAYS];
};

/* What is known of a frame that has come to @ip by @arrival. */
bool lbr_cs_recall(struct lbr_cs_unwinder *u, u64 ip, enum lbr_cs_arrival arrival,
		   struct lbr_cs_learning *known);

lbr_cs_method lbr_cs_by_learned_rule;

/* @step from @frame is established, and not for this stack alone. */
void lbr_cs_learn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  const struct lbr_cs_step *step);

/* A search that had a fair budget has found no rule. */
void lbr_cs_learn_failure(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

/* A number that differs from one try at this place to the next, or -1 if it is worth none now. */
int lbr_cs_search_turn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

#endif
