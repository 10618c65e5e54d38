/* SPDX-License-Identifier: GPL-2.0 */
/* A rule comes from code analysis, and says for one address where the caller's frame is. */
#ifndef LBR_CS_UNWIND_RULE_H
#define LBR_CS_UNWIND_RULE_H

#include <linux/bits.h>
#include <linux/types.h>

#include "unwind/unwind.h"

/* The "slot" is the stack word that holds the return address. */
enum lbr_cs_rule_kind {
	LBR_CS_RULE_NONE,		/* none is known; @extra counts the searches */
	LBR_CS_RULE_SLOT,		/* slot = base + offset */
	LBR_CS_RULE_INDIRECT,		/* slot = *(base + extra) + offset */
	/* In these two, the address has left its slot, which is at rsp + offset. */
	LBR_CS_RULE_REGISTER,		/* it is in base */
	LBR_CS_RULE_CONTEXT,		/* it is at base + extra, as in swapcontext() */
	LBR_CS_RULE_OVERWRITTEN,	/* the frame is being turned into another */
};

/* The callee-saved registers that compilers and the loader base frames on. */
enum lbr_cs_kept { LBR_CS_KEPT_BP, LBR_CS_KEPT_BX, LBR_CS_NR_KEPT };

static inline enum lbr_cs_reg lbr_cs_kept_reg(enum lbr_cs_kept kept)
{
	return kept == LBR_CS_KEPT_BP ? LBR_CS_BP : LBR_CS_BX;
}

/* Where the caller's value of a kept register is. */
enum lbr_cs_saved {
	LBR_CS_SAVED_UNCHANGED,
	LBR_CS_SAVED_BY_SLOT,		/* at an offset from the slot */
	LBR_CS_SAVED_BY_BP,		/* at an offset from rbp, in a realigned frame */
	LBR_CS_SAVED_BY_SP,		/* or from rsp */
	LBR_CS_SAVED_BY_BASE,		/* at an offset from the rule's base, in a context */
	LBR_CS_SAVED_LOST,
};

/**
 * struct lbr_cs_rule - how to get from a frame to its caller
 * @offset: see enum lbr_cs_rule_kind
 * @extra: likewise
 * @saved_offset: see enum lbr_cs_saved
 * @saved: an enum lbr_cs_saved for each kept register
 * @kind: an enum lbr_cs_rule_kind
 * @sp_from: a register that may hold the caller's rsp, if the slot was moved; or 0
 * @base: an enum lbr_cs_reg
 * @confidence: with which it was learned
 * @fixed_size: it is based on rbp, but the code has shown where rsp is too
 * @never_returns: no path led out of the function
 * @dropped: words above the slot that the return removes too
 */
struct lbr_cs_rule {
	s32 offset;
	s16 extra;
	s16 saved_offset[LBR_CS_NR_KEPT];
	u8 saved[LBR_CS_NR_KEPT];
	u8 kind : 4;
	u8 sp_from : 4;
	u8 base;
	u8 confidence : 6;
	u8 fixed_size : 1;
	u8 never_returns : 1;
	u8 dropped;
};

static inline bool lbr_cs_is_detached(const struct lbr_cs_rule *rule)
{
	return rule->kind == LBR_CS_RULE_REGISTER || rule->kind == LBR_CS_RULE_CONTEXT;
}

static inline void lbr_cs_rule_save(struct lbr_cs_rule *rule, enum lbr_cs_kept kept,
				    enum lbr_cs_saved where, s64 offset)
{
	rule->saved[kept] = offset == (s16)offset ? where : LBR_CS_SAVED_LOST;
	rule->saved_offset[kept] = offset;
}

#endif
