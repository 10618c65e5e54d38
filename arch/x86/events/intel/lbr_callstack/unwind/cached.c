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
 * struct last_file - the last region of a file that the chain was in, as it often is again
 * @start: the first return address in it
 * @size: of the region; 0 if there was none yet
 * @key_bias: added to a return address, gives its key in the cache of rows
 */
struct last_file {
	u64 start, size, key_bias;
};

static const struct lbr_cs_rule no_rule = { .base = LBR_CS_NO_RULE };

static __always_inline bool enter_region(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_region *region, struct last_file *last)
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

/* Find the rule for a frame whose address needs no check, and that the cache does not know. */
static noinline u64 new_first_row(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				  const struct lbr_cs_region *region, u64 key)
{
	u8 in_block = (lbr_cs_place(frame) - region->bias) % LBR_CS_ROW_BLOCK;
	bool cacheable = true;
	struct lbr_cs_cached_row row = read_row(u, region, lbr_cs_place(frame), &cacheable);

	/* The method must compare such a row with the code at each address. */
	if (row.lacks_prologue)
		row.rule = no_rule;
	/* Only a row's last byte can be a ret that it does not fit. */
	if ((row.rule.base != LBR_CS_SP || row.rule.offset) && row.last == in_block &&
	    lbr_cs_is_at_return(u, frame))
		return no_rule.usual;
	if (cacheable)
		lbr_cs_cache_row(u->rows, key, &row);
	return row.rule.usual;
}

static __always_inline u64 first_row(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				     struct last_file *last)
{
	u64 place = lbr_cs_place(frame), key, usual;
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, place);
	u8 in_block = (place - region->bias) % LBR_CS_ROW_BLOCK;

	if (frame->arrival == LBR_CS_PUSHED || !enter_region(u, region, last))
		return no_rule.usual;
	key = ((place + lbr_cs_key_bias(region)) & -(u64)LBR_CS_ROW_BLOCK) | LBR_CS_BLOCK_KEY;
	if (lbr_cs_find_cached_row(u->rows, key, true, in_block, &usual))
		return usual;
	return region->table ? new_first_row(u, frame, region, key) : no_rule.usual;
}

/* Check a return address in a file that the cache of rows does not know, and find its rule. */
static noinline bool new_row(struct lbr_cs_unwinder *u, u64 ip, struct lbr_cs_rule *rule)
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

/* Find what was learned for a frame. If that @is_final, no table may still replace it. */
static noinline bool recall(struct lbr_cs_unwinder *u, u64 ip, enum lbr_cs_arrival arrival,
			    bool is_final, struct lbr_cs_learning *known)
{
	if (!lbr_cs_recall(u, ip, arrival, known) || known->rule.base == LBR_CS_NO_RULE ||
	    (is_final && known->awaits_table))
		return false;
	u->chain->wants_hints |= known->wants_hints;
	return true;
}

/* Find the table's rule for the return address @ip, if that passes the check. */
static noinline bool find_row(struct lbr_cs_unwinder *u, u64 ip, struct last_file *last,
			      struct lbr_cs_rule *rule)
{
	*u->code.budget -= REGION_COST;
	if (!enter_region(u, lbr_cs_region(u->code.memory, ip - 1), last))
		return false;
	rule->unusual = 0;
	return lbr_cs_find_cached_row(u->rows, ip + last->key_bias, false, 0, &rule->usual) ||
	       new_row(u, ip, rule);
}

/*
 * Find the rule for the return address @ip, and return how a frame arrives there. That is
 * LBR_CS_JUMPED if @ip is not known to be a return address.
 */
static __always_inline enum lbr_cs_arrival find_rule(struct lbr_cs_unwinder *u, u64 ip,
						     struct last_file *last,
						     struct lbr_cs_learning *known)
{
	if (*u->code.budget <= 0 || ip < u->sample->min_address)
		return LBR_CS_JUMPED;
	/* Generated code is mostly called by more of it, and to look for a file would be dear. */
	if (u->chain->wants_hints && recall(u, ip, LBR_CS_CALLED, true, known))
		return LBR_CS_CALLED;
	if (u->chain->wants_hints && recall(u, ip, LBR_CS_PUSHED, true, known))
		return LBR_CS_PUSHED;
	if (find_row(u, ip, last, &known->rule) || recall(u, ip, LBR_CS_CALLED, false, known))
		return LBR_CS_CALLED;
	return recall(u, ip, LBR_CS_PUSHED, false, known) ? LBR_CS_PUSHED : LBR_CS_JUMPED;
}

static __always_inline struct lbr_cs_rule as_rule(u64 usual)
{
	return (struct lbr_cs_rule){ .usual = usual };
}

/* Every cached row is. If such a rule is based on rsp, it cannot lead down the stack. */
static bool is_usual(struct lbr_cs_rule rule)
{
	return !rule.unusual && rule.offset >= 0;
}

/* With a constant @base and no unusual half, little is left of lbr_cs_apply_rule(). */
static __always_inline bool apply_usual(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
					u64 usual, unsigned int base)
{
	struct lbr_cs_rule rule = as_rule(usual);
	u64 sp = frame->sp, slot;

	rule.base = base;
	return lbr_cs_apply_rule(u, frame, rule, &slot) && (base == LBR_CS_SP || slot >= sp);
}

/*
 * Nearly all frames pass through here: those that were called, and whose rule is a usual one on
 * rsp or rbp. Little of such a frame changes, and that fits into registers. Return the rule of
 * the frame at which this stops.
 */
static noinline u64 follow_usual_rules(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				       u64 usual, struct last_file *last, unsigned int limit)
{
	u64 *const first = u->chain->ip + u->depth, *const end = u->chain->ip + limit;
	u64 sp = frame->sp, bp_slot = frame->saved[LBR_CS_KEPT_BP], all_rules = 0;
	u64 *next, *unpaid = first;
	struct last_file file = *last;
	struct lbr_cs_learning known;

	for (next = first; next < end; next++) {
		struct lbr_cs_frame caller = { 0, sp, { bp_slot }, frame->regs, frame->spilled };
		u8 base = as_rule(usual).base;
		u64 callers_rule;

		if (likely(base == LBR_CS_SP) ? !apply_usual(u, &caller, usual, LBR_CS_SP) :
		    base != LBR_CS_BP || !apply_usual(u, &caller, usual, LBR_CS_BP))
			break;
		*next = caller.ip;
		if (unlikely(caller.ip - file.start >= file.size ||
			     !lbr_cs_find_cached_row(u->rows, caller.ip + file.key_bias, false, 0,
						     &callers_rule))) {
			*u->code.budget -= FRAME_COST * (next - unpaid);
			unpaid = next;
			if (find_rule(u, *next, last, &known) != LBR_CS_CALLED ||
			    !is_usual(known.rule))
				break;
			callers_rule = known.rule.usual;
			file = *last;
		}
		sp = caller.sp;
		bp_slot = caller.saved[LBR_CS_KEPT_BP];
		all_rules |= usual;
		usual = callers_rule;
	}
	if (next != first) {
		*u->code.budget -= FRAME_COST * (next - unpaid);
		u->depth += next - first;
		frame->ip = next[-1];
		frame->sp = sp;
		frame->saved[LBR_CS_KEPT_BP] = bp_slot;
		frame->lost |= as_rule(all_rules).lost;
		frame->arrival = LBR_CS_CALLED;
	}
	return usual;
}

/* Take one step by any @rule, to any caller whose own is cached, and make that the @rule. */
static noinline bool follow_any_rule(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				     struct lbr_cs_rule *rule, struct last_file *last)
{
	struct lbr_cs_frame caller = *frame;
	struct lbr_cs_learning known;
	u64 slot;

	*u->code.budget -= FRAME_COST;
	if (*u->code.budget <= 0 || !lbr_cs_apply_rule(u, &caller, *rule, &slot) ||
	    min(slot, caller.sp) < frame->sp)
		return false;
	caller.arrival = find_rule(u, caller.ip, last, &known);
	if (caller.arrival == LBR_CS_JUMPED)
		return false;
	*frame = caller;
	*rule = known.rule;
	lbr_cs_add_frame(u, frame);
	return true;
}

bool lbr_cs_follow_cached_rules(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				unsigned int limit)
{
	struct last_file last = {};
	struct lbr_cs_learning known;
	struct lbr_cs_rule rule;
	unsigned int depth = u->depth;
	u16 evidence = LBR_CS_TABLE;

	/* A CPU's next sample is mostly in the same kind of code as its last. */
	if (u->last_wanted_hints && recall(u, frame->ip, frame->arrival, true, &known)) {
		rule = known.rule;
		evidence = known.evidence;
	} else {
		rule = as_rule(first_row(u, frame, &last));
	}
	for (;;) {
		if (rule.base < LBR_CS_OUTERMOST && is_usual(rule))
			rule.usual = follow_usual_rules(u, frame, rule.usual, &last, limit);
		if (rule.base == LBR_CS_NO_RULE) {
			if (!recall(u, frame->ip, frame->arrival, false, &known))
				break;
			rule = known.rule;
			if (u->depth == depth)
				evidence = known.evidence;
		} else if (rule.base == LBR_CS_OUTERMOST || u->depth == limit ||
			   !follow_any_rule(u, frame, &rule, &last)) {
			break;
		}
	}
	/* The tracepoint takes one frame at a time, so this is of the first. */
	u->step.evidence = evidence;
	if (u->depth > depth)
		u->chain->nr = u->depth;
	return rule.base == LBR_CS_OUTERMOST;
}
