/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_CALL_H
#define LBR_CS_UNWIND_CALL_H

#include <linux/types.h>

/* The deepest ring, and what a task keeps of its stack. A power of two. */
#define LBR_CS_MAX_CALLS	32

#define LBR_CS_SHORTEST_CALL	2
#define LBR_CS_LONGEST_CALL	9

/* One LBR entry: the address of a call instruction, and its target. */
struct lbr_cs_call {
	u64 from;
	u64 to;
};

static inline bool lbr_cs_returns_to(const struct lbr_cs_call *call, u64 address)
{
	return address - call->from - LBR_CS_SHORTEST_CALL <=
	       LBR_CS_LONGEST_CALL - LBR_CS_SHORTEST_CALL;
}

/* The first call from @call to before @end that returns to @address, or NULL. */
static inline const struct lbr_cs_call *
lbr_cs_find_call(const struct lbr_cs_call *call, const struct lbr_cs_call *end, u64 address)
{
	for (; call < end; call++)
		if (lbr_cs_returns_to(call, address))
			return call;
	return NULL;
}

#endif
