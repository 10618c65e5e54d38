// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "unwind/frame/frame.h"
#include "unwind/table/rows.h"

#define MAX_CFA_OFFSET	0xffffff

static bool is_saved_below(const struct lbr_cs_row *row, unsigned int column, s32 max_words)
{
	s32 offset = row->operand[column];

	return row->recovery[column] == LBR_CS_AT_OFFSET && offset < 0 &&
	       offset >= -8 * max_words && offset % 8 == 0;
}

static u64 shorten(const struct lbr_cs_found_row *found)
{
	const struct lbr_cs_row *row = &found->row;
	u64 saved = row->changed & ~(BIT(LBR_CS_RETURN_COLUMN) | BIT(LBR_CS_BP)), bp = 0;

	if (!(row->changed & BIT(LBR_CS_RETURN_COLUMN)) || (saved & ~LBR_CS_CALLEE_SAVED))
		return LBR_CS_ROW_OTHER;
	if (row->recovery[LBR_CS_RETURN_COLUMN] == LBR_CS_UNDEFINED)
		return LBR_CS_ROW_OUTERMOST;
	if (found->rewrites_frame || row->cfa_expression ||
	    (row->cfa_register != LBR_CS_SP && row->cfa_register != LBR_CS_BP) ||
	    row->cfa_offset < 8 || row->cfa_offset > MAX_CFA_OFFSET ||
	    !is_saved_below(row, LBR_CS_RETURN_COLUMN, 1))
		return LBR_CS_ROW_OTHER;
	if (row->changed & BIT(LBR_CS_BP)) {
		if (!is_saved_below(row, LBR_CS_BP, 255))
			return LBR_CS_ROW_OTHER;
		bp = -row->operand[LBR_CS_BP] / 8;
	}
	return (row->cfa_register == LBR_CS_SP ? LBR_CS_ROW_ON_SP : LBR_CS_ROW_ON_BP) | saved |
	       bp << 16 | (u64)row->cfa_offset << 40;
}

u64 lbr_cs_short_row(const struct lbr_cs_table *table, u64 offset, int *budget)
{
	u64 in_block = offset % LBR_CS_ROW_BLOCK, first, last;
	struct lbr_cs_found_row found;

	if (!lbr_cs_find_row(table, offset, budget, &found))
		return LBR_CS_ROW_OTHER | in_block << 24 | in_block << 32;
	/* Its last byte may be a ret: see lbr_cs_is_at_return(). */
	if (found.after > 1 && !lbr_cs_is_frameless_row(&found.row))
		found.after--;
	first = in_block - min_t(u64, found.before, in_block);
	last = in_block + min_t(u64, found.after - 1, LBR_CS_ROW_BLOCK - 1 - in_block);
	return shorten(&found) | first << 24 | last << 32;
}

/* Any context. The ways take turns to give up their place. */
void lbr_cs_cache_row(struct lbr_cs_rows *rows, u64 key, u64 row)
{
	struct lbr_cs_row_set *set = lbr_cs_row_set(rows, key);
	u64 sequence = READ_ONCE(set->sequence) & ~1ULL;
	unsigned int way = (u32)sequence / 2 % LBR_CS_ROW_WAYS;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&set->sequence, sequence, sequence + 1) != sequence)
		return;
	WRITE_ONCE(set->keys[way], key);
	WRITE_ONCE(set->rows[way], row);
	/* Pairs with the acquire in lbr_cs_cached_row(). */
	smp_store_release(&set->sequence, sequence + 2);
}
