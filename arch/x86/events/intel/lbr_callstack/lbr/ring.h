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
 * @number: the number that a placeholder there has, or would have
 * @real: how many of the newest entries are not placeholders
 * @filled: no more entries than this are in use. Calls that overflowed the
 *	ring and then returned have emptied some without a trace.
 * @new_calls: room for a save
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

/* Take up a ring whose contents are unknown. */
void lbr_cs_ring_reset(struct lbr_cs_ring *ring);

/* Whether the ring is as the last save left it. Deep sleep may clear it. */
bool lbr_cs_ring_is_intact(const struct lbr_cs_ring *ring);

/* After a reset or a save, let the ring stand for @stack. */
void lbr_cs_ring_restore(struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack);

/* Bring the restored @stack up to date. Return false if the ring had stopped. */
bool lbr_cs_ring_save(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack);

/*
 * Fill @calls with what a save would make of @stack, newest first, and return
 * how many. It changes nothing, so an NMI may call it.
 */
unsigned int lbr_cs_ring_read(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			      struct lbr_cs_call *calls);

/* As lbr_cs_lbr_read_skid(), from the @earlier entries since the same restore. */
bool lbr_cs_ring_read_skid(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			   const struct lbr_entry *earlier, u64 executed, struct lbr_cs_skid *skid);

#endif
