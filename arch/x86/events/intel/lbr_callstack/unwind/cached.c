// SPDX-License-Identifier: GPL-2.0
/*
 * The warm path: apply a cached rule, find the next, and so on. A return address is in a
 * cache only once it has passed the check, so a hit establishes the step that led to it.
 * Everything else, and every failure, is left to the methods.
 */
#include <linux/minmax.h>

#include "unwind/frame/learned.h"
#include "unwind/frame/rule.h"
#include "unwind/methods.h"
#include "unwind/table/method.h"
#include "unwind/table/rows.h"

#define FRAME_COST	100
#define REGION_COST	40
#define MISS_COST	300

/**
 * struct last_code - where the last return address was, as the next often is too
 * @start: the first return address in a file's region
 * @size: of the region; 0 if the address was in none
 * @key_bias: added to a return address, gives its key in the cache of rows
 */
struct last_code {
	u64 start, size, key_bias;
};

static __always_inline bool enter_region(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_region *region, struct last_code *last)
{
	if (!lbr_cs_has_keys(region) || region->start < u->sample->min_address)
		return false;
	/* A return address belongs to the byte before it. */
	last->start = region->start + 1;
	last->size = region->size;
	last->key_bias = lbr_cs_key_bias(region) - 1;
	return true;
}

/* A row that failed for want of budget says nothing about the file. */
static struct lbr_cs_cached_row read_row(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_region *region, u64 place,
					 bool *cacheable)
{
	struct lbr_cs_cached_row row =
		lbr_cs_cacheable_row(region->table, place - region->bias, u->code.budget);

	*u->code.budget -= MISS_COST;
	*cacheable &= *u->code.budget > u->code.reserve;
	return row;
}

/* The table's rule for a frame whose address needs no check. */
static __always_inline u64 first_row(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				     struct last_code *last)
{
	const struct lbr_cs_rule none = { .base = LBR_CS_NO_RULE };
	u64 place = lbr_cs_place(frame), key, usual;
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, place);
	u8 in_block = (place - region->bias) % LBR_CS_ROW_BLOCK;
	struct lbr_cs_cached_row row;
	bool cacheable = true;

	if (frame->arrival == LBR_CS_PUSHED || !enter_region(u, region, last))
		return none.usual;
	key = ((place + lbr_cs_key_bias(region)) & -(u64)LBR_CS_ROW_BLOCK) | LBR_CS_BLOCK_KEY;
	if (lbr_cs_find_cached_row(u->rows, key, true, in_block, &usual))
		return usual;
	if (!region->table)
		return none.usual;
	row = read_row(u, region, place, &cacheable);
	/* Only a row's last byte can be a ret that it does not fit. */
	if ((row.rule.base != LBR_CS_SP || row.rule.offset) && row.last == in_block &&
	    lbr_cs_is_at_return(u, frame))
		return none.usual;
	if (cacheable)
		lbr_cs_cache_row(u->rows, key, &row);
	return row.rule.usual;
}

/* Check a return address in a file that the cache of rows does not know, and find its rule. */
static bool new_row(struct lbr_cs_unwinder *u, u64 ip, struct lbr_cs_rule *rule)
{
	struct lbr_cs_region region = *lbr_cs_region(u->code.memory, ip - 1);
	struct lbr_cs_cached_row row;
	struct lbr_cs_call call;
	bool cacheable;

	if (!region.table || !lbr_cs_has_keys(&region) ||
	    lbr_cs_call_before(u->code.memory, ip, &call) == LBR_CS_NO_CALL)
		return false;
	/* Others rely on this check, so the call's bytes must be the file's own. */
	cacheable = (call.from ^ (ip - 1)) < LBR_CS_PAGE_SIZE &&
		    !(lbr_cs_page(u->code.memory, ip - 1) & LBR_CS_PAGE_ANONYMOUS);
	row = read_row(u, &region, ip - 1, &cacheable);
	if (cacheable)
		lbr_cs_cache_row(u->rows, ip - 1 + lbr_cs_key_bias(&region), &row);
	*rule = row.rule;
	return true;
}

static noinline bool enter_region_of(struct lbr_cs_unwinder *u, u64 ip, struct last_code *last)
{
	*u->code.budget -= REGION_COST;
	return *u->code.budget > 0 && enter_region(u, lbr_cs_region(u->code.memory, ip - 1), last);
}

static __always_inline struct lbr_cs_rule as_rule(u64 usual)
{
	return (struct lbr_cs_rule){ .usual = usual };
}

/* With a constant @base, little is left of lbr_cs_apply_rule(). */
static __always_inline bool apply_row(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				      u64 usual, unsigned int base)
{
	struct lbr_cs_rule rule = as_rule(usual);
	u64 sp = frame->sp, slot;

	rule.base = base;
	return lbr_cs_apply_rule(u, frame, rule, &slot) && (base == LBR_CS_SP || slot >= sp);
}

/* Nearly all frames pass through here: those whose row is cached, and whose caller's is too. */
static noinline u64 follow_rows(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame, u64 usual,
				struct last_code *last, unsigned int limit)
{
	u64 *const first = u->chain->ip + u->depth, *const end = u->chain->ip + limit, *next;
	u64 sp = frame->sp, bp_slot = frame->saved[LBR_CS_KEPT_BP], all_rules = 0;

	for (next = first; next < end; next++) {
		struct lbr_cs_frame caller = { 0, sp, { bp_slot }, frame->regs, frame->spilled };
		u8 base = as_rule(usual).base;
		u64 callers_rule;

		if (likely(base == LBR_CS_SP) ? !apply_row(u, &caller, usual, LBR_CS_SP) :
		    base != LBR_CS_BP || !apply_row(u, &caller, usual, LBR_CS_BP))
			break;
		*next = caller.ip;
		if (unlikely(caller.ip - last->start >= last->size) &&
		    !enter_region_of(u, caller.ip, last))
			break;
		if (unlikely(!lbr_cs_find_cached_row(u->rows, *next + last->key_bias, false, 0,
						     &callers_rule)))
			break;
		sp = caller.sp;
		bp_slot = caller.saved[LBR_CS_KEPT_BP];
		all_rules |= usual;
		usual = callers_rule;
	}
	if (next != first) {
		*u->code.budget -= FRAME_COST * (next - first);
		u->depth += next - first;
		frame->ip = next[-1];
		frame->sp = sp;
		frame->saved[LBR_CS_KEPT_BP] = bp_slot;
		frame->lost |= as_rule(all_rules).lost;
		frame->arrival = LBR_CS_CALLED;
	}
	return usual;
}

/* Find the rule that was learned for @frame. If it @is_final, no table may still replace it. */
static bool recall(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, bool is_final,
		   struct lbr_cs_rule *rule, struct last_code *last)
{
	struct lbr_cs_learning known;

	if (!lbr_cs_recall(u, frame->ip, frame->arrival, &known) ||
	    known.rule.base == LBR_CS_NO_RULE || (is_final && known.awaits_table))
		return false;
	u->chain->wants_hints |= known.wants_hints;
	u->step.evidence = known.evidence;
	*rule = known.rule;
	last->size = 0;
	return true;
}

/* Find the rule of @caller, if its address is known to pass the check. */
static bool next_rule(struct lbr_cs_unwinder *u, struct lbr_cs_frame *caller,
		      struct lbr_cs_rule *rule, struct last_code *last)
{
	*u->code.budget -= FRAME_COST;
	if (*u->code.budget <= 0 || caller->ip < u->sample->min_address)
		return false;
	/* Generated code is mostly called by more of it, and to look for a file would be dear. */
	if (!last->size && recall(u, caller, true, rule, last))
		return true;
	rule->unusual = 0;
	if (enter_region_of(u, caller->ip, last) &&
	    (lbr_cs_find_cached_row(u->rows, caller->ip + last->key_bias, false, 0, &rule->usual) ||
	     new_row(u, caller->ip, rule)))
		return true;
	if (recall(u, caller, false, rule, last))
		return true;
	caller->arrival = LBR_CS_PUSHED;
	return recall(u, caller, false, rule, last);
}

bool lbr_cs_follow_cached_rules(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				unsigned int limit)
{
	struct last_code last = {};
	struct lbr_cs_rule rule = { .usual = first_row(u, frame, &last) }, callers_rule;
	u16 evidence = LBR_CS_TABLE;
	struct lbr_cs_frame caller;
	unsigned int depth = u->depth;
	u64 slot;

	for (;;) {
		if (last.size)
			rule.usual = follow_rows(u, frame, rule.usual, &last, limit);
		if (rule.base == LBR_CS_NO_RULE && recall(u, frame, false, &rule, &last) &&
		    u->depth == depth)
			evidence = u->step.evidence;
		if (rule.base >= LBR_CS_OUTERMOST || u->depth == limit)
			break;
		caller = *frame;
		if (!lbr_cs_apply_rule(u, &caller, rule, &slot) ||
		    min(slot, caller.sp) < frame->sp ||
		    !next_rule(u, &caller, &callers_rule, &last))
			break;
		*frame = caller;
		rule = callers_rule;
		lbr_cs_add_frame(u, frame);
	}
	/* The tracepoint takes one frame at a time, so this is of the first. */
	u->step.evidence = evidence;
	if (u->depth > depth)
		u->chain->nr = u->depth;
	return rule.base == LBR_CS_OUTERMOST;
}
