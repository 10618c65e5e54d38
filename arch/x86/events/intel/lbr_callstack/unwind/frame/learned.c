// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "unwind/frame/evidence.h"
#include "unwind/frame/learned.h"

/* No user address has a bit up here. */
#define ARRIVAL_SHIFT	56
#define LOOKUP_COST	120
/* After this many searches in vain, a place is searched in one sample of RARELY. */
#define MAX_SEARCHES	4
#define RARELY		32

static __always_inline bool take_fingerprint(struct lbr_cs_memory *memory, u64 place,
					     struct lbr_cs_fingerprint *fingerprint)
{
	unsigned int offset = lbr_cs_page_offset(place);
	/* The bytes lie within the page. */
	u64 start = offset >= 8 && offset <= LBR_CS_PAGE_SIZE - 8 ? place - 8 : place & ~15ULL;

	fingerprint->page = lbr_cs_page(memory, start);
	return (fingerprint->page & LBR_CS_PAGE_EXECUTABLE) &&
	       lbr_cs_read(memory, start, fingerprint->code, sizeof(fingerprint->code));
}

static u64 key_of(u64 place, enum lbr_cs_arrival arrival)
{
	return place | (u64)arrival << ARRIVAL_SHIFT;
}

static struct lbr_cs_learned_rule *set_for(struct lbr_cs_unwinder *u, u64 key)
{
	u64 hash = (key + (u->sample->space << 24)) * 0x9e3779b97f4a7c15ULL;

	return u->learned->sets[hash >> (64 - LBR_CS_LEARNED_SET_BITS)];
}

/* The user's page is read only after a hit, so a miss is cheap. */
__always_inline bool lbr_cs_recall(struct lbr_cs_unwinder *u, u64 ip, enum lbr_cs_arrival arrival,
				   struct lbr_cs_learning *known)
{
	u64 place = ip - (arrival == LBR_CS_CALLED), key = key_of(place, arrival);
	const struct lbr_cs_learned_rule *learned = set_for(u, key);
	const struct lbr_cs_learned_rule *const end = learned + LBR_CS_LEARNED_WAYS;
	struct lbr_cs_fingerprint now;
	u32 sequence;

	*u->code.budget -= LOOKUP_COST;
	for (;;) {
		/* Pairs with the release in store(). */
		sequence = smp_load_acquire(&learned->sequence);
		if (learned->key == key && learned->space == u->sample->space)
			break;
		if (++learned == end)
			return false;
	}
	if (!take_fingerprint(u->code.memory, place, &now) ||
	    learned->fingerprint.page != now.page ||
	    learned->fingerprint.code[0] != now.code[0] ||
	    learned->fingerprint.code[1] != now.code[1])
		return false;
	known->rule = learned->rule;
	known->evidence = learned->evidence;
	known->awaits_table = learned->awaits_table;
	known->wants_hints = learned->wants_hints;
	smp_rmb();	/* the contents before the second look at the number */
	return READ_ONCE(learned->sequence) == (sequence & ~1U);
}

/* Replace the rule for the same place, or else the oldest, which has the lowest number. */
static void store(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  const struct lbr_cs_learning *known)
{
	u64 key = key_of(lbr_cs_place(frame), frame->arrival);
	struct lbr_cs_learned_rule *set = set_for(u, key), *victim = set, *same = NULL, *way;
	struct lbr_cs_fingerprint fingerprint;
	u32 sequence, highest = 0;

	*u->code.budget -= 2 * LOOKUP_COST;
	if (!take_fingerprint(u->code.memory, lbr_cs_place(frame), &fingerprint))
		return;
	for (way = set; way < set + LBR_CS_LEARNED_WAYS; way++) {
		sequence = READ_ONCE(way->sequence);
		highest = max(highest, sequence);
		if (way->key == key && way->space == u->sample->space)
			same = way;
		if (sequence < READ_ONCE(victim->sequence))
			victim = way;
	}
	victim = same ?: victim;
	sequence = READ_ONCE(victim->sequence) & ~1U;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&victim->sequence, sequence, sequence + 1) != sequence)
		return;
	victim->key = key;
	victim->space = u->sample->space;
	victim->fingerprint = fingerprint;
	victim->rule = known->rule;
	victim->evidence = known->evidence;
	victim->awaits_table = known->awaits_table;
	victim->wants_hints = known->wants_hints;
	/* Pairs with the acquire in lbr_cs_recall(). */
	smp_store_release(&victim->sequence, (max(highest, sequence) | 1) + 1);
}

/* Only the warm path is worth a copy of lbr_cs_recall(). */
static noinline bool recall_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				  struct lbr_cs_learning *known)
{
	return lbr_cs_recall(u, frame->ip, frame->arrival, known);
}

bool lbr_cs_by_learned_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;

	return recall_frame(u, frame, &known) && known.rule.base != LBR_CS_NO_RULE &&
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

	store(u, frame, &known);
}

void lbr_cs_learn_failure(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;

	if (!recall_frame(u, frame, &known))
		known = (struct lbr_cs_learning){ .rule.base = LBR_CS_NO_RULE };
	/* A rule that fails on one odd stack is still the best there is. */
	if (known.rule.base == LBR_CS_NO_RULE && known.rule.extra++ < MAX_SEARCHES)
		store(u, frame, &known);
}

int lbr_cs_search_turn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_learning known;

	if (!recall_frame(u, frame, &known) || known.rule.base != LBR_CS_NO_RULE)
		return 0;
	if (known.rule.extra < MAX_SEARCHES)
		return known.rule.extra;
	return u->samples % RARELY ? -1 : (u16)(u->samples / RARELY);
}
