// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>

#include "unwind/code/learned.h"

const size_t lbr_cs_cache_size = sizeof(struct lbr_cs_cache);

/* Like lbr_cs_cache_find(), but fills in the code of @key. */
bool lbr_cs_cache_recall(struct lbr_cs_cache *cache, struct lbr_cs_key *key,
			 struct lbr_cs_rule *rule)
{
	const struct lbr_cs_cache_entry *entry = lbr_cs_cache_set(cache, key);
	int way;

	for (way = 0; way < LBR_CS_CACHE_WAYS; way++, entry++) {
		if (lbr_cs_same_place(&entry->key, key)) {
			key->code[0] = READ_ONCE(entry->key.code[0]);
			key->code[1] = READ_ONCE(entry->key.code[1]);
			return lbr_cs_cache_find(cache, key, rule);
		}
	}
	return false;
}

/* The entry for the same place, or else the oldest. */
static struct lbr_cs_cache_entry *choose_entry(struct lbr_cs_cache *cache,
					       const struct lbr_cs_key *key)
{
	struct lbr_cs_cache_entry *entry = lbr_cs_cache_set(cache, key), *victim = entry;
	int way;

	for (way = 0; way < LBR_CS_CACHE_WAYS; way++, entry++) {
		if (lbr_cs_same_place(&entry->key, key))
			return entry;
		if (READ_ONCE(entry->sequence) < READ_ONCE(victim->sequence))
			victim = entry;
	}
	return victim;
}

/* The next number exceeds all others of the set, so that the oldest entry has the lowest. */
static u64 next_sequence(const struct lbr_cs_cache_entry *set)
{
	u64 highest = 0;
	int way;

	for (way = 0; way < LBR_CS_CACHE_WAYS; way++)
		highest = max_t(u64, highest, READ_ONCE(set[way].sequence));
	return (highest | 1) + 1;
}

static bool is_plain(const struct lbr_cs_rule *rule)
{
	return rule->kind == LBR_CS_RULE_SLOT && !rule->dropped &&
	       ((rule->base == LBR_CS_SP && rule->offset >= 0) || rule->base == LBR_CS_BP) &&
	       rule->saved[LBR_CS_KEPT_BP] <= LBR_CS_SAVED_BY_SLOT &&
	       (rule->saved[LBR_CS_KEPT_BX] <= LBR_CS_SAVED_BY_SLOT ||
		rule->saved[LBR_CS_KEPT_BX] == LBR_CS_SAVED_LOST);
}

/* Any context. Does nothing if another writer has the entry. */
void lbr_cs_cache_store(struct lbr_cs_cache *cache, const struct lbr_cs_key *key,
			const struct lbr_cs_rule *rule)
{
	struct lbr_cs_cache_entry *entry = choose_entry(cache, key);
	u64 sequence = READ_ONCE(entry->sequence) & ~1ULL;

	/* A full barrier: readers see the odd number before any new contents. */
	if (cmpxchg(&entry->sequence, sequence, sequence + 1) != sequence)
		return;
	entry->key = *key;
	entry->rule = *rule;
	entry->rule.flags &= ~LBR_CS_RULE_PLAIN;
	entry->rule.flags |= is_plain(rule) ? LBR_CS_RULE_PLAIN : 0;
	/* Pairs with the acquire in lbr_cs_cache_find(). */
	smp_store_release(&entry->sequence, next_sequence(lbr_cs_cache_set(cache, key)));
}
