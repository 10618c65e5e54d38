/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_CALL_H
#define LBR_CS_CALL_H

#include <linux/types.h>

/* The deepest ring, and what a task keeps of its stack. A power of two. */
#define LBR_CS_MAX_CALLS	32

/* One entry of the ring: the address of a call instruction, and its target. */
struct lbr_cs_call {
	u64 from;
	u64 to;
};

#endif
