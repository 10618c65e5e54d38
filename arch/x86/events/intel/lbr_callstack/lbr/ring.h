/* SPDX-License-Identifier: GPL-2.0 */
/* A task's stack, moved in and out of this CPU's ring. Callers have IRQs off. */
#ifndef LBR_CS_RING_H
#define LBR_CS_RING_H

#include "lbr/lbr.h"
#include "lbr/stack.h"

/**
 * struct lbr_cs_ring - what the last save or restore left in the ring
 * @top: where its newest entry is
 * @newest: that entry's FROM
 * @number: the number of the newest entry's placeholder, once the restore has written one
 * @real: how many of the newest entries are not placeholders
 * @filled: an upper bound on the entries that are not zero. It is not exact, because
 *	calls that overflow the ring and then return zero old entries unnoticed.
 * @new_calls: scratch space for a save
 */
struct lbr_cs_ring {
	unsigned int top;
	u64 newest;
	u8 number;
	unsigned int real;
	unsigned int filled;
	struct lbr_cs_call new_calls[LBR_CS_MAX_CALLS];
};

void lbr_cs_ring_init(void);

/* Set the filter, and note that the ring's contents are unknown. A restore must follow. */
void lbr_cs_ring_reset(struct lbr_cs_ring *ring);

/* Whether the ring is as the last save left it. Deep sleep may clear it. */
bool lbr_cs_ring_is_intact(const struct lbr_cs_ring *ring);

/* After a reset or a save, fill the ring with placeholders for the calls of @stack. */
void lbr_cs_ring_restore(struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack);

/* Bring the restored @stack up to date. Return false if the ring had stopped. */
bool lbr_cs_ring_save(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack);

/*
 * Fill @calls with what a save would make of @stack, newest first, and return
 * how many. It changes nothing, so an NMI may call it.
 */
unsigned int lbr_cs_ring_read(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			      struct lbr_cs_call *calls);

/* As lbr_cs_lbr_read_skid(). No save or restore may have come since @earlier was recorded. */
bool lbr_cs_ring_read_skid(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			   const struct lbr_entry *earlier, u64 executed, struct lbr_cs_skid *skid);

#endif
