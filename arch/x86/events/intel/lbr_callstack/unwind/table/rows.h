/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of rows, in a short form, shared by all processes, CPUs and NMIs. A
 * row is a function of its file's bytes, so no process can plant one for another.
 *
 * A set's sequence number is odd while it is written. Nobody ever waits: a reader
 * that sees a change has a miss, and a second writer gives up.
 */
#ifndef LBR_CS_UNWIND_ROWS_H
#define LBR_CS_UNWIND_ROWS_H

#include <asm/barrier.h>

#include "unwind/table/cfi.h"

#define LBR_CS_ROW_SET_BITS	13
#define LBR_CS_ROW_WAYS		3
/* Sampled addresses are seldom the same, so their rows are kept by blocks of code. */
#define LBR_CS_ROW_BLOCK	128

/* The last two share a bit, so that one test ends the fast path's loop. */
enum lbr_cs_short_kind {
	LBR_CS_ROW_ON_SP,
	LBR_CS_ROW_ON_BP,
	LBR_CS_ROW_OUTERMOST,
	LBR_CS_ROW_OTHER,	/* there is no row, or none that fits this form */
};

/*
 * A short row is one word, so that it is read at once and stays in a register.
 * The return address lies just below the CFA.
 */
#define LBR_CS_ROW_KIND(row)	((row) & 3)
/* Bits of the other registers that the function has saved. rax and rcx have none. */
#define LBR_CS_ROW_SAVED(row)	((row) & 0xfffc)
/* How many words below the CFA rbp is saved, or 0 if it is unchanged. */
#define LBR_CS_ROW_BP(row)	((u8)((row) >> 16))
/* The offsets in a block that the row holds for. */
#define LBR_CS_ROW_FIRST(row)	((u8)((row) >> 24))
#define LBR_CS_ROW_LAST(row)	((u8)((row) >> 32))
#define LBR_CS_ROW_CFA(row)	((row) >> 40)

struct lbr_cs_row_set {
	u64 sequence;
	u64 keys[LBR_CS_ROW_WAYS];
	u64 rows[LBR_CS_ROW_WAYS];
	u64 padding;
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

/* For a block's key, the row must hold at the offset @in_block. */
static __always_inline bool lbr_cs_cached_row(struct lbr_cs_rows *rows, u64 key, bool is_block,
					      u8 in_block, u64 *row)
{
	const struct lbr_cs_row_set *set = lbr_cs_row_set(rows, key);
	/* Pairs with the release in lbr_cs_cache_row(). */
	u64 sequence = smp_load_acquire(&set->sequence);
	int way;

#pragma GCC unroll 3
	for (way = 0; way < LBR_CS_ROW_WAYS; way++) {
		if (READ_ONCE(set->keys[way]) != key)
			continue;
		*row = READ_ONCE(set->rows[way]);
		if (is_block &&
		    (in_block < LBR_CS_ROW_FIRST(*row) || in_block > LBR_CS_ROW_LAST(*row)))
			continue;
		smp_rmb();	/* the row before the second look at the number */
		return READ_ONCE(set->sequence) == (sequence & ~1ULL);
	}
	return false;
}

/* The short row for the code at @offset, with its extent within that block. */
u64 lbr_cs_short_row(const struct lbr_cs_table *table, u64 offset, int *budget);
void lbr_cs_cache_row(struct lbr_cs_rows *rows, u64 key, u64 row);

#endif
