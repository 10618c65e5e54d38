// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "unwind/code/learned.h"
#include "unwind/code/methods.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"

#define KEY_RETURN	BIT(11)
#define LOOKUP_COST	200
/* After this many searches in vain, a place is searched in one sample of RARELY. */
#define MAX_SEARCHES	3
#define RARELY		32

static bool make_key(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     struct lbr_cs_key *key)
{
	u64 address = lbr_cs_place(frame), page = lbr_cs_page(u->code.memory, address);
	unsigned int offset = lbr_cs_page_offset(address);
	/* The bytes lie within the page. */
	u64 start = offset >= 8 && offset <= LBR_CS_PAGE_SIZE - 8 ? address - 8 : address & ~15ULL;

	*u->code.budget -= LOOKUP_COST;
	key->address = address;
	key->space = u->sample->space;
	key->page = page | (frame->interrupted ? 0 : KEY_RETURN);
	return (page & LBR_CS_PAGE_EXECUTABLE) &&
	       lbr_cs_read(u->code.memory, start, key->code, sizeof(key->code));
}

static struct lbr_cs_learned_rule *set_for(struct lbr_cs_unwinder *u, const struct lbr_cs_key *key)
{
	u64 hash = (key->address + (key->space << 24)) * 0x9e3779b97f4a7c15ULL;

	return u->learned->sets[hash >> (64 - LBR_CS_LEARNED_SET_BITS)];
}

static bool is_same_place(const struct lbr_cs_key *a, const struct lbr_cs_key *b)
{
	return a->address == b->address && a->space == b->space && a->page == b->page;
}

/* After a miss, @rule holds nothing of use. */
static bool find(struct lbr_cs_unwinder *u, const struct lbr_cs_key *key, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_learned_rule *learned = set_for(u, key);
	int way;

	for (way = 0; way < LBR_CS_LEARNED_WAYS; way++, learned++) {
		/* Pairs with the release in store(). */
		u64 sequence = smp_load_acquire(&learned->sequence);

		if (!is_same_place(&learned->key, key))
			continue;
		*rule = learned->rule;
		if (learned->key.code[0] != key->code[0] || learned->key.code[1] != key->code[1])
			return false;
		smp_rmb();	/* the contents before the second look at the number */
		return READ_ONCE(learned->sequence) == (sequence & ~1ULL);
	}
	return false;
}

/* Replace the rule for the same place, or else the oldest, which has the lowest number. */
static void store(struct lbr_cs_unwinder *u, const struct lbr_cs_key *key,
		  const struct lbr_cs_rule *rule)
{
	struct lbr_cs_learned_rule *set = set_for(u, key), *victim = set, *same = NULL, *way;
	u64 sequence, highest = 0;

	for (way = set; way < set + LBR_CS_LEARNED_WAYS; way++) {
		sequence = READ_ONCE(way->sequence);
		highest = max_t(u64, highest, sequence);
		if (is_same_place(&way->key, key))
			same = way;
		if (sequence < READ_ONCE(victim->sequence))
			victim = way;
	}
	victim = same ?: victim;
	sequence = READ_ONCE(victim->sequence) & ~1ULL;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&victim->sequence, sequence, sequence + 1) != sequence)
		return;
	victim->key = *key;
	victim->rule = *rule;
	/* Pairs with the acquire in find(). */
	smp_store_release(&victim->sequence, (max_t(u64, highest, sequence) | 1) + 1);
}

enum lbr_cs_confidence lbr_cs_by_learned_rule(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	struct lbr_cs_rule rule;
	struct lbr_cs_key key;
	enum lbr_cs_end cut;

	if (!make_key(u, frame, &key) || !find(u, &key, &rule) || rule.kind == LBR_CS_RULE_NONE)
		return LBR_CS_NONE;
	if (rule.kind == LBR_CS_RULE_OVERWRITTEN) {
		lbr_cs_hop_if_intact(u, frame, found);
		return LBR_CS_CERTAIN;
	}
	lbr_cs_apply_rule(u, frame, &rule, found);
	if (lbr_cs_accept(u, frame, found, &cut) ||
	    (cut == LBR_CS_CUT_MISSING_PAGE && rule.confidence == LBR_CS_CERTAIN))
		return max_t(int, rule.confidence, LBR_CS_LIKELY);
	return LBR_CS_NONE;
}

/*
 * A frame pointer also holds after alloca, and after a callee that drops its arguments.
 * But HotSpot points rbp at frames that keep none, when it copies them back to the stack.
 */
static void prefer_frame_pointer(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				 struct lbr_cs_rule *rule)
{
	u8 saved = rule->saved[LBR_CS_KEPT_BP];
	s16 offset = rule->saved_offset[LBR_CS_KEPT_BP];
	bool in_record = (saved == LBR_CS_SAVED_BY_SLOT && offset == -8) ||
			 (saved == LBR_CS_SAVED_BY_BP && !offset);

	if (rule->kind != LBR_CS_RULE_SLOT || rule->base != LBR_CS_SP || !in_record ||
	    !lbr_cs_is_frame_record(u, frame, frame->sp + rule->offset) ||
	    lbr_cs_is_generated(&u->code, frame->ip))
		return;
	rule->fixed_size = true;
	rule->base = LBR_CS_BP;
	rule->offset = 8;
	lbr_cs_rule_save(rule, LBR_CS_KEPT_BP, LBR_CS_SAVED_BY_SLOT, -8);
}

void lbr_cs_learn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  struct lbr_cs_rule rule)
{
	struct lbr_cs_key key;

	prefer_frame_pointer(u, frame, &rule);
	if (make_key(u, frame, &key))
		store(u, &key, &rule);
}

void lbr_cs_learn_failure(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, bool fair)
{
	struct lbr_cs_rule rule;
	struct lbr_cs_key key;

	if (!fair || !make_key(u, frame, &key))
		return;
	if (!find(u, &key, &rule))
		rule = (struct lbr_cs_rule){};
	/* A rule that fails on one odd stack is still the best there is. */
	if (rule.kind == LBR_CS_RULE_NONE && rule.extra++ < MAX_SEARCHES)
		store(u, &key, &rule);
}

bool lbr_cs_is_worth_a_search(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_rule rule;
	struct lbr_cs_key key;

	if (u->samples % RARELY == 0 || !make_key(u, frame, &key) || !find(u, &key, &rule))
		return true;
	if (rule.kind == LBR_CS_RULE_NONE)
		return rule.extra < MAX_SEARCHES;
	return rule.confidence != LBR_CS_CERTAIN;
}
