/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from walking forward, from a function's entry to the frame's address. */
#ifndef LBR_CS_UNWIND_ENTRY_H
#define LBR_CS_UNWIND_ENTRY_H

#include "unwind/frame/frame.h"

/* How well an entry explains the current frame. The better ones come last. */
enum lbr_cs_fit {
	LBR_CS_FIT_NONE,
	LBR_CS_FIT_LOOSE,	/* its prologue fits rbp alone, as after alloca */
	LBR_CS_FIT_UNREACHED,	/* its prologue fits, but no path leads to the address */
	LBR_CS_FIT_PROLOGUE,	/* its prologue fits, and the walk was too short to tell more */
	LBR_CS_FIT_PATH,	/* a path leads to the address */
};

/**
 * struct lbr_cs_lead - a function that the current frame may belong to
 * @entry: its first instruction, or a stub that leads there
 * @call: the call that must have made the frame, or NULL for any
 * @max_steps: for the walk
 * @max_arguments: words that a sample may find pushed for a call
 * @trusted: a prologue that fits exactly is enough
 */
struct lbr_cs_lead {
	u64 entry;
	const struct lbr_cs_call *call;
	unsigned int max_steps;
	int max_arguments;
	bool trusted;
};

bool lbr_cs_read_prologue(struct lbr_cs_scratch *s, u64 entry, struct lbr_cs_rule *rule);
enum lbr_cs_fit lbr_cs_try_entry(struct lbr_cs_scratch *s, const struct lbr_cs_lead *lead,
				 struct lbr_cs_rule *rule);

#endif
