/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of rules, shared by all CPUs, their NMIs and the worker.
 *
 * An entry's sequence number is odd while it is written. Nobody ever waits: a
 * reader that sees a change has a miss, and a second writer gives up.
 *
 * A rule serves only the address space that it was learned in. Even read-only
 * code proves nothing to another process, because its owner chooses what is
 * mapped around it, and a page that it frees can come back with other contents.
 */
#ifndef LBR_CS_UNWIND_CACHE_H
#define LBR_CS_UNWIND_CACHE_H

#include <asm/barrier.h>
#include <linux/compiler.h>
#include <linux/minmax.h>
#include <linux/types.h>

#include "unwind/code/rule.h"

#define LBR_CS_CACHE_SET_BITS	12
#define LBR_CS_CACHE_WAYS	4

/* Spare bits of a key's page say what its address is, unless it is a sampled one. */
#define LBR_CS_KEY_RETURN	BIT(11)	/* the last byte before a proved return address */
#define LBR_CS_KEY_ENTRY	BIT(10)	/* a call's target, with a rule seen in that function */
#define LBR_CS_KEY_BLOCK	BIT(9)	/* the start of a block, whose page is not named */

#define LBR_CS_BLOCK_SIZE	512
#define LBR_CS_HASH		0x9e3779b97f4a7c15ULL

/**
 * struct lbr_cs_stretch - the part of a block of code that one rule holds for
 * @fingerprint: of the place that was studied, which must not have changed
 * @anchor: that place, as an offset from the block
 * @start: an offset in the block
 * @size: in bytes
 */
struct lbr_cs_stretch {
	u64 fingerprint;
	s32 anchor;
	u16 start;
	u16 size;
};

/**
 * struct lbr_cs_key - a place in code, and what shows that it has not changed
 * @address: of the sampled instruction, or a return address less one
 * @space: the address space
 * @page: the identity of the page at @address
 * @code: the bytes from lbr_cs_key_code_start()
 * @stretch: in place of @code, for a block
 */
struct lbr_cs_key {
	u64 address;
	u64 space;
	u64 page;
	union {
		u64 code[2];
		struct lbr_cs_stretch stretch;
	};
};

struct lbr_cs_cache_entry {
	u64 sequence;
	struct lbr_cs_key key;
	struct lbr_cs_rule rule;
};

struct lbr_cs_cache {
	struct lbr_cs_cache_entry sets[1 << LBR_CS_CACHE_SET_BITS][LBR_CS_CACHE_WAYS];
};

/* A key's code lies around its address, within the page. */
static inline u64 lbr_cs_key_code_start(u64 address)
{
	int offset = address % LBR_CS_PAGE_SIZE;

	if (likely(offset >= 8 && offset <= LBR_CS_PAGE_SIZE - 8))
		return address - 8;
	return address & ~15ULL;
}

static inline bool lbr_cs_key_read_code(struct lbr_cs_memory *memory, struct lbr_cs_key *key)
{
	return lbr_cs_read(memory, lbr_cs_key_code_start(key->address), key->code,
			   sizeof(key->code));
}

static inline u64 lbr_cs_fingerprint(const struct lbr_cs_key *key)
{
	return ((key->page & ~LBR_CS_KEY_RETURN) * LBR_CS_HASH + key->code[0]) * LBR_CS_HASH +
	       key->code[1];
}

static inline struct lbr_cs_key lbr_cs_block_key(u64 space, u64 address)
{
	return (struct lbr_cs_key){ address & -(u64)LBR_CS_BLOCK_SIZE, space, LBR_CS_KEY_BLOCK };
}

static inline struct lbr_cs_cache_entry *lbr_cs_cache_set(struct lbr_cs_cache *cache,
							  const struct lbr_cs_key *key)
{
	u64 hash = (key->address + (key->space << 24)) * LBR_CS_HASH;

	return cache->sets[hash >> (64 - LBR_CS_CACHE_SET_BITS)];
}

static inline bool lbr_cs_same_place(const struct lbr_cs_key *a, const struct lbr_cs_key *b)
{
	return a->address == b->address && a->space == b->space && a->page == b->page;
}

/* Pairs with the barriers of lbr_cs_cache_store(). */
static inline bool lbr_cs_entry_held(const struct lbr_cs_cache_entry *entry, u64 sequence)
{
	smp_rmb();	/* the contents before the second look at the number */
	return READ_ONCE(entry->sequence) == (sequence & ~1ULL);
}

/* After a miss, @rule holds nothing of use. */
static __always_inline bool lbr_cs_cache_find(struct lbr_cs_cache *cache,
					      const struct lbr_cs_key *key,
					      struct lbr_cs_rule *rule)
{
	const struct lbr_cs_cache_entry *entry = lbr_cs_cache_set(cache, key);
	int way;

	for (way = 0; way < LBR_CS_CACHE_WAYS; way++, entry++) {
		/* Pairs with the release in lbr_cs_cache_store(). */
		u64 sequence = smp_load_acquire(&entry->sequence);

		if (!lbr_cs_same_place(&entry->key, key))
			continue;
		*rule = entry->rule;
		return entry->key.code[0] == key->code[0] && entry->key.code[1] == key->code[1] &&
		       lbr_cs_entry_held(entry, sequence);
	}
	return false;
}

bool lbr_cs_cache_recall(struct lbr_cs_cache *cache, struct lbr_cs_key *key,
			 struct lbr_cs_rule *rule);
void lbr_cs_cache_store(struct lbr_cs_cache *cache, const struct lbr_cs_key *key,
			const struct lbr_cs_rule *rule);

#endif
