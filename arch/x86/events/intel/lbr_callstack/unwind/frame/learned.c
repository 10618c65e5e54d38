// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "unwind/frame/evidence.h"
#include "unwind/frame/learned.h"

#define ARRIVAL_SHIFT	10
#define LOOKUP_COST	200
/* After this many searches in vain, a place is searched in one sample of RARELY. */
#define MAX_SEARCHES	4
#define RARELY		32

static bool make_key(struct lbr_cs_unwinder *u, u64 ip, enum lbr_cs_arrival arrival,
		     struct lbr_cs_key *key)
{
	u64 address = ip - (arrival == LBR_CS_CALLED), page = lbr_cs_page(u->code.memory, address);
	unsigned int offset = lbr_cs_page_offset(address);
	/* The bytes lie within the page. */
	u64 start = offset >= 8 && offset <= LBR_CS_PAGE_SIZE - 8 ? address - 8 : address & ~15ULL;

	*u->code.budget -= LOOKUP_COST;
	key->address = address;
	key->space = u->sample->space;
	key->page = page | arrival << ARRIVAL_SHIFT;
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

/* After a miss, @known holds nothing of use. */
static bool find(struct lbr_cs_unwinder *u, const struct lbr_cs_key *key,
		 struct lbr_cs_learning *known)
{
	const struct lbr_cs_learned_rule *learned = set_for(u, key);
	int way;

	for (way = 0; way < LBR_CS_LEARNED_WAYS; way++, learned++) {
		/* Pairs with the release in store(). */
		u32 sequence = smp_load_acquire(&learned->sequence);

		if (!is_same_place(&learned->key, key))
			continue;
		*known = (struct lbr_cs_learning){
			learned->rule,
			learned->evidence,
			learned->awaits_table,
			learned->wants_hints,
		};
		if (learned->key.code[0] != key->code[0] || learned->key.code[1] != key->code[1])
			return false;
		smp_rmb();	/* the contents before the second look at the number */
		return READ_ONCE(learned->sequence) == (sequence & ~1U);
	}
	return false;
}

/* Replace the rule for the same place, or else the oldest, which has the lowest number. */
static void store(struct lbr_cs_unwinder *u, const struct lbr_cs_key *key,
		  const struct lbr_cs_learning *known)
{
	struct lbr_cs_learned_rule *set = set_for(u, key), *victim = set, *same = NULL, *way;
	u32 sequence, highest = 0;

	for (way = set; way < set + LBR_CS_LEARNED_WAYS; way++) {
		sequence = READ_ONCE(way->sequence);
		highest = max(highest, sequence);
		if (is_same_place(&way->key, key))
			same = way;
		if (sequence < READ_ONCE(victim->sequence))
			victim = way;
	}
	victim = same ?: victim;
	sequence = READ_ONCE(victim->sequence) & ~1U;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&victim->sequence, sequence, sequence + 1) != sequence)
		return;
	victim->key = *key;
	victim->rule = known->rule;
	victim->evidence = known->evidence;
	victim->awaits_table = known->awaits_table;
	victim->wants_hints = known->wants_hints;
	/* Pairs with the acquire in find(). */
	smp_store_release(&victim->sequence, (max(highest, sequence) | 1) + 1);
}

bool lbr_cs_recall(struct lbr_cs_unwinder *u, u64 ip, enum lbr_cs_arrival arrival,
		   struct lbr_cs_learning *known)
{
	struct lbr_cs_key key;

	return make_key(u, ip, arrival, &key) && find(u, &key, known);
}

bool lbr_cs_by_learned_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;

	return lbr_cs_recall(u, frame->ip, frame->arrival, &known) &&
	       known.rule.base != LBR_CS_NO_RULE &&
	       lbr_cs_propose(u, frame, known.rule, known.evidence);
}

void lbr_cs_learn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  const struct lbr_cs_step *step)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, lbr_cs_place(frame));
	const struct lbr_cs_learning known = {
		step->rule, step->evidence | LBR_CS_CACHED,
		.awaits_table = region->kind == LBR_CS_REGION_UNREAD_FILE,
		.wants_hints = lbr_cs_has_no_table(region),
	};
	struct lbr_cs_key key;

	if (make_key(u, frame->ip, frame->arrival, &key))
		store(u, &key, &known);
}

void lbr_cs_learn_failure(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;
	struct lbr_cs_key key;

	if (!make_key(u, frame->ip, frame->arrival, &key))
		return;
	if (!find(u, &key, &known))
		known = (struct lbr_cs_learning){ .rule.base = LBR_CS_NO_RULE };
	/* A rule that fails on one odd stack is still the best there is. */
	if (known.rule.base == LBR_CS_NO_RULE && known.rule.extra++ < MAX_SEARCHES)
		store(u, &key, &known);
}

int lbr_cs_search_turn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;

	if (!lbr_cs_recall(u, frame->ip, frame->arrival, &known) ||
	    known.rule.base != LBR_CS_NO_RULE)
		return 0;
	if (known.rule.extra < MAX_SEARCHES)
		return known.rule.extra;
	return u->samples % RARELY ? -1 : (u16)(u->samples / RARELY);
}
