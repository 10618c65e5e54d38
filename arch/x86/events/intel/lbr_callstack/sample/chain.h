/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's user call chain, taken in any context. */
#ifndef LBR_CS_CHAIN_H
#define LBR_CS_CHAIN_H

#include <linux/perf_event.h>

#include "sample/user_memory.h"
#include "unwind/unwind.h"

/**
 * struct lbr_cs_buffer - one CPU's room for taking a chain; NMIs have their own
 * @busy: in use, so that a probe or watchpoint inside cannot take another
 * @irq_flags: to restore when done
 * @nmi_serial: the NMI in which @chain was taken, or 0
 * @counted: @chain is in the counters, as @counted_as
 * @counted_as: which counter
 * @memory: the task's memory and calls
 * @sample: its registers
 * @chain: the result, without the marker at its end
 * @ips: room for @chain
 * @unwinder: room for that
 */
struct lbr_cs_buffer {
	bool busy;
	unsigned long irq_flags;
	unsigned long nmi_serial;
	bool counted;
	enum lbr_cs_end counted_as;
	struct lbr_cs_memory memory;
	struct lbr_cs_sample sample;
	struct lbr_cs_chain chain;
	u64 ips[LBR_CS_MAX_FRAMES];
	u64 unwinder[];
};

int lbr_cs_chains_start(void);
void lbr_cs_chains_stop(void);

/* Whether the current task has user state to take a chain from. */
bool lbr_cs_has_user_state(void);

/*
 * Take the chain, up to at least @frames, with IRQs off until lbr_cs_buffer_put().
 * A 32-bit task gets only its ip. Return NULL inside another chain.
 */
struct lbr_cs_buffer *lbr_cs_buffer_get(unsigned int frames);
void lbr_cs_buffer_put(struct lbr_cs_buffer *buffer);

/*
 * Unwind any thread of @mm; this does not look at the current task. The caller has opened
 * @buffer->memory for @mm, and has set the sample's ip, regs and allowance and the chain's
 * ip and max.
 */
void lbr_cs_buffer_unwind(struct lbr_cs_buffer *buffer, const struct mm_struct *mm);

/*
 * Fit the chain into @room frames, and count it. Return how many of its entries to use,
 * one of which may be the marker, and in @cut whether the marker follows them.
 */
unsigned int lbr_cs_buffer_fit(struct lbr_cs_buffer *buffer, unsigned int room, bool *cut);

#endif
