// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "unwind/table/rows.h"

static bool is_saved_below(const struct lbr_cs_row *row, unsigned int column, s32 max_words)
{
	s32 offset = row->operand[column];

	return row->recovery[column] == LBR_CS_AT_OFFSET && offset < 0 &&
	       offset >= -8 * max_words && offset % 8 == 0;
}

struct lbr_cs_rule lbr_cs_rule_of_row(const struct lbr_cs_row *row)
{
	u32 saved = row->changed & ~(BIT(LBR_CS_RETURN_COLUMN) | BIT(LBR_CS_BP));
	struct lbr_cs_rule rule = { .base = LBR_CS_NO_RULE };

	if (!(row->changed & BIT(LBR_CS_RETURN_COLUMN)) || (saved & BIT(LBR_CS_SP)))
		return rule;
	if (row->recovery[LBR_CS_RETURN_COLUMN] == LBR_CS_UNDEFINED)
		return (struct lbr_cs_rule){ .base = LBR_CS_OUTERMOST };
	if (row->cfa_expression ||
	    (row->cfa_register != LBR_CS_SP && row->cfa_register != LBR_CS_BP) ||
	    row->cfa_offset < 8 || !is_saved_below(row, LBR_CS_RETURN_COLUMN, 1))
		return rule;
	if (row->changed & BIT(LBR_CS_BP)) {
		if (!is_saved_below(row, LBR_CS_BP, 256) || row->operand[LBR_CS_BP] == -8)
			return rule;
		rule.bp_words = -row->operand[LBR_CS_BP] / 8 - 1;
	}
	rule.base = row->cfa_register;
	rule.offset = row->cfa_offset - 8;
	rule.lost = saved;
	return rule;
}

struct lbr_cs_cached_row lbr_cs_cacheable_row(const struct lbr_cs_table *table, u64 offset,
					      int *budget)
{
	u64 in_block = offset % LBR_CS_ROW_BLOCK;
	struct lbr_cs_cached_row row = { { .base = LBR_CS_NO_RULE }, in_block, in_block };
	struct lbr_cs_found_row found;

	if (!lbr_cs_find_row(table, offset, budget, &found))
		return row;
	if (!found.rewrites_frame)
		row.rule = lbr_cs_rule_of_row(&found.row);
	row.lacks_prologue = lbr_cs_lacks_prologue(&found);
	/* Its last byte may be a ret: see lbr_cs_is_at_return(). */
	if (found.after > 1 && !lbr_cs_is_frameless_row(&found.row))
		found.after--;
	row.first -= min_t(u64, found.before, in_block);
	row.last += min_t(u64, found.after - 1, LBR_CS_ROW_BLOCK - 1 - in_block);
	return row;
}

/* Any context. The ways take turns to give up their place. */
void lbr_cs_cache_row(struct lbr_cs_rows *rows, u64 key, const struct lbr_cs_cached_row *row)
{
	struct lbr_cs_row_set *set = lbr_cs_row_set(rows, key);
	u64 sequence = READ_ONCE(set->sequence) & ~1ULL;
	unsigned int way = (u32)sequence / 2 % LBR_CS_ROW_WAYS;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&set->sequence, sequence, sequence + 1) != sequence)
		return;
	WRITE_ONCE(set->keys[way], key);
	WRITE_ONCE(set->rules[way], row->rule.usual);
	WRITE_ONCE(set->first[way], row->first);
	WRITE_ONCE(set->last[way], row->last);
	/* Pairs with the acquire in lbr_cs_find_cached_row(). */
	smp_store_release(&set->sequence, sequence + 2);
}
