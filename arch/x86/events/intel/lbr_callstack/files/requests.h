/* SPDX-License-Identifier: GPL-2.0 */
/* The queue between samples and the loader: a fixed array that needs no lock. Any context. */
#ifndef LBR_CS_REQUESTS_H
#define LBR_CS_REQUESTS_H

#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/types.h>

#include "files/backoff.h"

#define LBR_CS_REQUEST_BITS	8
#define LBR_CS_REQUEST_PROBES	4

enum { LBR_CS_SLOT_FREE, LBR_CS_SLOT_OWNED, LBR_CS_SLOT_READY };

/**
 * struct lbr_cs_request - one slot of the queue, which starts as zeroes
 * @state: whoever moves it to LBR_CS_SLOT_OWNED may write the other members
 * @pid: a task of the process that is to be looked at
 * @address: code that a sample could not place, or 0 for the whole process
 * @key: names the process. It stays in a free slot, together with @backoff.
 * @backoff: set by the loader if a request was in vain
 */
struct lbr_cs_request {
	int state;
	int pid;
	u64 address;
	u64 key;
	struct lbr_cs_backoff backoff;
};

struct lbr_cs_requests {
	struct lbr_cs_request slots[1 << LBR_CS_REQUEST_BITS];
};

/* Return whether a request under @key is now waiting, be it this one or an earlier one. */
static inline bool lbr_cs_post_request(struct lbr_cs_requests *requests, u64 key, int pid,
				       u64 address, unsigned long now)
{
	unsigned int first = hash_64(key, LBR_CS_REQUEST_BITS), i;
	struct lbr_cs_request *slot, *best = NULL;
	int best_rank = 0;

	for (i = 0; i < LBR_CS_REQUEST_PROBES; i++) {
		int state, rank;
		bool is_own;

		slot = &requests->slots[(first + i) % ARRAY_SIZE(requests->slots)];
		state = READ_ONCE(slot->state);
		is_own = READ_ONCE(slot->key) == key;
		if (is_own && state == LBR_CS_SLOT_READY)
			return true;
		if (is_own && !lbr_cs_backoff_is_over(&slot->backoff, now))
			return false;
		/* Taking another key's slot ends its back-off, so that is the last resort. */
		rank = is_own ? 3 : lbr_cs_backoff_is_forgiven(&slot->backoff, now) ? 2 : 1;
		if (state == LBR_CS_SLOT_FREE && rank > best_rank) {
			best = slot;
			best_rank = rank;
		}
	}
	if (!best || cmpxchg(&best->state, LBR_CS_SLOT_FREE, LBR_CS_SLOT_OWNED) != LBR_CS_SLOT_FREE)
		return false;
	if (best->key != key)
		WRITE_ONCE(best->backoff.wait, 0);
	WRITE_ONCE(best->key, key);
	best->pid = pid;
	best->address = address;
	/* Pairs with the cmpxchg() in lbr_cs_take_request(). */
	smp_store_release(&best->state, LBR_CS_SLOT_READY);
	return true;
}

static inline bool lbr_cs_take_request(struct lbr_cs_request *slot)
{
	return READ_ONCE(slot->state) == LBR_CS_SLOT_READY &&
	       cmpxchg(&slot->state, LBR_CS_SLOT_READY, LBR_CS_SLOT_OWNED) == LBR_CS_SLOT_READY;
}

static inline void lbr_cs_finish_request(struct lbr_cs_request *slot)
{
	/* Pairs with the cmpxchg() in lbr_cs_post_request(). */
	smp_store_release(&slot->state, LBR_CS_SLOT_FREE);
}

#endif
