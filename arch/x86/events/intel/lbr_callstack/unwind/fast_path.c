// SPDX-License-Identifier: GPL-2.0
/*
 * The table's method for the usual rows, from the cache and with only rsp and
 * rbp in hand. It leaves everything else, and every failure, to the methods.
 */
#include "unwind/fast_path.h"
#include "unwind/frame/check.h"
#include "unwind/table/method.h"
#include "unwind/table/rows.h"

#define FRAME_COST	100
#define REGION_COST	40
#define MISS_COST	300

/* The region of the last return address, which the next one often shares. */
struct last_region {
	u64 start, size, key_bias;
};

/* A return address belongs to the byte before it. */
static struct last_region for_returns(const struct lbr_cs_region *region)
{
	return (struct last_region){ region->start + 1, region->size, lbr_cs_key_bias(region) - 1 };
}

static bool has_keys(const struct lbr_cs_unwinder *u, const struct lbr_cs_region *region)
{
	return lbr_cs_has_keys(region) && region->start >= u->sample->min_address;
}

/* A row that failed for want of budget says nothing about the file. */
static u64 read_row(struct lbr_cs_unwinder *u, const struct lbr_cs_region *region, u64 place,
		    bool *cacheable)
{
	u64 row = lbr_cs_short_row(region->table, place - region->bias, u->code.budget);

	*u->code.budget -= MISS_COST;
	*cacheable &= *u->code.budget > u->code.reserve;
	return row;
}

/* The row of a frame whose address needs no check. */
static __always_inline u64 first_row(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				     struct last_region *last)
{
	u64 place = lbr_cs_place(frame);
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, place);
	u8 in_block = (place - region->bias) % LBR_CS_ROW_BLOCK;
	bool cacheable = true;
	u64 key, row;

	if (!has_keys(u, region))
		return LBR_CS_ROW_OTHER;
	*last = for_returns(region);
	key = ((place + lbr_cs_key_bias(region)) & -(u64)LBR_CS_ROW_BLOCK) | LBR_CS_BLOCK_KEY;
	if (lbr_cs_cached_row(u->rows, key, true, in_block, &row))
		return row;
	if (!region->table)
		return LBR_CS_ROW_OTHER;
	row = read_row(u, region, place, &cacheable);
	/* Only a row's last byte can be a ret that it does not fit. */
	if ((LBR_CS_ROW_KIND(row) != LBR_CS_ROW_ON_SP || LBR_CS_ROW_CFA(row) != 8) &&
	    LBR_CS_ROW_LAST(row) == in_block && lbr_cs_is_at_return(u, frame))
		return LBR_CS_ROW_OTHER;
	if (cacheable)
		lbr_cs_cache_row(u->rows, key, row);
	return row;
}

/* Check a return address that the cache does not know. Return its row, or 0. */
static noinline u64 new_row(struct lbr_cs_unwinder *u, u64 ip)
{
	struct lbr_cs_region region = *lbr_cs_region(u->code.memory, ip - 1);
	struct lbr_cs_call call;
	bool cacheable;
	u64 row;

	if (!region.table || !lbr_cs_has_keys(&region) || *u->code.budget <= 0 ||
	    lbr_cs_call_before(u->code.memory, ip, &call) == LBR_CS_NO_CALL)
		return 0;
	/* Others rely on this check, so the call's bytes must be the file's own. */
	cacheable = (call.from ^ (ip - 1)) < LBR_CS_PAGE_SIZE &&
		    !(lbr_cs_page(u->code.memory, ip - 1) & LBR_CS_PAGE_ANONYMOUS);
	row = read_row(u, &region, ip - 1, &cacheable);
	if (cacheable)
		lbr_cs_cache_row(u->rows, ip - 1 + lbr_cs_key_bias(&region), row);
	return row;
}

/* Make @last the region of the return address @ip. */
static noinline bool enter_region(struct lbr_cs_unwinder *u, u64 ip, struct last_region *last)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, ip - 1);

	*u->code.budget -= REGION_COST;
	if (unlikely(!has_keys(u, region) || *u->code.budget <= 0))
		return false;
	*last = for_returns(region);
	return true;
}

/* Read the return address at @slot. Return its key, or 0. */
static __always_inline u64 return_key(struct lbr_cs_unwinder *u, u64 slot, u64 *ip,
				      struct last_region *last)
{
	if (unlikely(!lbr_cs_read_stack(u->code.memory, slot, ip)) ||
	    (*ip - last->start >= last->size && !enter_region(u, *ip, last)))
		return 0;
	return *ip + last->key_bias;
}

static noinline u64 frame_pointer(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				  u64 bp_slot)
{
	u64 bp;

	return (bp_slot ? lbr_cs_read_stack(u->code.memory, bp_slot, &bp) :
			  lbr_cs_register(u, frame, LBR_CS_BP, &bp)) ? bp : 0;
}

bool lbr_cs_fast_path(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame)
{
	u64 *const first = u->chain->ip + u->depth, *next = first;
	u64 *const end = u->chain->ip + u->chain->max;
	u64 sp = frame->sp, bp_slot = 0, saved = 0;
	struct last_region last = {};
	u64 row = first_row(u, frame, &last);

	while (!(row & LBR_CS_ROW_OUTERMOST) && next < end) {
		u64 base = row & LBR_CS_ROW_ON_BP ? frame_pointer(u, frame, bp_slot) : sp;
		u64 cfa = base + LBR_CS_ROW_CFA(row), next_row, key;

		if (unlikely(cfa <= sp || !base))
			break;
		key = return_key(u, cfa - 8, next, &last);
		if (unlikely(!key))
			break;
		if (unlikely(!lbr_cs_cached_row(u->rows, key, false, 0, &next_row))) {
			next_row = new_row(u, *next);
			if (!next_row)
				break;
		}

		if (LBR_CS_ROW_BP(row))
			bp_slot = cfa - 8 * LBR_CS_ROW_BP(row);
		saved |= row;
		row = next_row;
		sp = cfa;
		next++;
	}

	if (next != first) {
		*u->code.budget -= FRAME_COST * (next - first);
		u->depth += next - first;
		u->chain->nr = u->depth;
		frame->ip = next[-1];
		frame->sp = sp;
		frame->slot = sp - 8;
		frame->skipped |= LBR_CS_ROW_SAVED(saved);
		frame->interrupted = false;
		frame->caught = false;
		frame->callee_never_returns = false;
		if (bp_slot)
			lbr_cs_set_register(frame, LBR_CS_BP, bp_slot, true, true);
	}
	return LBR_CS_ROW_KIND(row) == LBR_CS_ROW_OUTERMOST;
}
