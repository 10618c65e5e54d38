/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of rows, as rules, shared by all processes, CPUs and NMIs. A
 * row is a function of its file's bytes, so no process can plant one for another.
 *
 * A set's sequence number is odd while it is written. Nobody ever waits: a reader
 * that sees a change has a miss, and a second writer gives up.
 */
#ifndef LBR_CS_UNWIND_ROWS_H
#define LBR_CS_UNWIND_ROWS_H

#include <asm/barrier.h>

#include "unwind/frame/frame.h"
#include "unwind/table/cfi.h"

#define LBR_CS_ROW_SET_BITS	13
#define LBR_CS_ROW_WAYS		3
/* Sampled addresses are seldom the same, so their rows are kept by blocks of code. */
#define LBR_CS_ROW_BLOCK	128

/**
 * struct lbr_cs_cached_row - a row that fits the usual half of a rule
 * @rule: with LBR_CS_NO_RULE if there is no row, or none that fits
 * @first: the first offset in its block that it holds for
 * @last: the last
 * @lacks_prologue: see lbr_cs_lacks_prologue()
 */
struct lbr_cs_cached_row {
	struct lbr_cs_rule rule;
	u8 first, last;
	bool lacks_prologue;
};

struct lbr_cs_row_set {
	u64 sequence;
	u64 keys[LBR_CS_ROW_WAYS];
	u64 rules[LBR_CS_ROW_WAYS];
	u8 first[LBR_CS_ROW_WAYS], last[LBR_CS_ROW_WAYS];
};

struct lbr_cs_rows {
	struct lbr_cs_row_set sets[1 << LBR_CS_ROW_SET_BITS];
};

/*
 * A key is a file and an offset in it. That of a return address is in the cache
 * only if a call lies before it, so a hit also passes the check.
 */
#define LBR_CS_BLOCK_KEY	BIT(31)

static inline u64 lbr_cs_row_key(u32 file, u64 offset)
{
	return ((u64)file << 32) + offset;
}

/* What to add to an address in @region to get its key. */
static inline u64 lbr_cs_key_bias(const struct lbr_cs_region *region)
{
	return lbr_cs_row_key(region->file, -region->bias);
}

static inline bool lbr_cs_has_keys(const struct lbr_cs_region *region)
{
	return region->file && region->start - region->bias + region->size < LBR_CS_BLOCK_KEY;
}

static __always_inline struct lbr_cs_row_set *lbr_cs_row_set(struct lbr_cs_rows *rows, u64 key)
{
	return &rows->sets[key * 0x9e3779b97f4a7c15ULL >> (64 - LBR_CS_ROW_SET_BITS)];
}

/* For a block's key, the row must hold at the offset @in_block. A miss spoils *@usual. */
static __always_inline bool lbr_cs_find_cached_row(struct lbr_cs_rows *rows, u64 key, bool is_block,
						   u8 in_block, u64 *usual)
{
	const struct lbr_cs_row_set *set = lbr_cs_row_set(rows, key);
	/* Pairs with the release in lbr_cs_cache_row(). */
	u64 sequence = smp_load_acquire(&set->sequence);
	int way;

#pragma GCC unroll 3
	for (way = 0; way < LBR_CS_ROW_WAYS; way++) {
		/* To load this first spares the compiler an index of the way that has hit. */
		*usual = READ_ONCE(set->rules[way]);
		if (READ_ONCE(set->keys[way]) != key)
			continue;
		if (is_block &&
		    (in_block < READ_ONCE(set->first[way]) || in_block > READ_ONCE(set->last[way])))
			continue;
		smp_rmb();	/* the row before the second look at the number */
		return READ_ONCE(set->sequence) == (sequence & ~1ULL);
	}
	return false;
}

/* @row as a rule, whose base is LBR_CS_NO_RULE if it does not fit the usual half of one. */
struct lbr_cs_rule lbr_cs_rule_of_row(const struct lbr_cs_row *row);

/* The row for the code at @offset, with its extent within that block. */
struct lbr_cs_cached_row lbr_cs_cacheable_row(const struct lbr_cs_table *table, u64 offset,
					      int *budget);
void lbr_cs_cache_row(struct lbr_cs_rows *rows, u64 key, const struct lbr_cs_cached_row *row);

#endif
