// SPDX-License-Identifier: GPL-2.0
/* Settle an address that the code left open, by the file's unwind tables. */
#include "cache.h"
#include "cfi.h"
#include "elf.h"

#define INT3	0xcc

/* Whether @file holds the code that was sampled, but for breakpoints. */
static bool holds_code(struct lbr_cs_file *file, const struct lbr_cs_key *key, u64 offset)
{
	const u8 *sampled = (const u8 *)key->code;
	u8 stored[sizeof(key->code)];
	size_t i;

	offset -= key->address - lbr_cs_key_code_start(key->address);
	if (!lbr_cs_read_file(file, offset, stored, sizeof(stored)))
		return false;
	for (i = 0; i < sizeof(stored); i++)
		if (sampled[i] != stored[i] && sampled[i] != INT3)
			return false;
	return true;
}

static bool read_rule(struct lbr_cs_file *file, u64 offset, struct lbr_cs_rule *rule)
{
	struct lbr_cs_stream stream;
	u64 address = 0;

	return lbr_cs_find_fde(file, offset, &stream, &address) &&
	       lbr_cs_cfi_rule(&stream, address, rule);
}

static void study_entry(struct lbr_cs_cache *cache, struct lbr_cs_file *file,
			struct lbr_cs_key *key, u64 offset)
{
	struct lbr_cs_rule rule, tabled;

	if (!lbr_cs_cache_recall(cache, key, &rule) ||
	    (rule.flags & (LBR_CS_RULE_SURE | LBR_CS_RULE_STUDIED)))
		return;
	if (holds_code(file, key, offset) && read_rule(file, offset, &tabled)) {
		tabled.flags = rule.flags | LBR_CS_RULE_SURE;
		rule = tabled;
	}
	rule.flags |= LBR_CS_RULE_STUDIED;
	lbr_cs_cache_store(cache, key, &rule);
}

void lbr_cs_study(struct lbr_cs_cache *cache, struct lbr_cs_file *file,
		  u64 space, u64 address, u64 page, u64 offset)
{
	struct lbr_cs_key key = { .address = address, .space = space, .page = page };

	study_entry(cache, file, &key, offset);
	key.page |= LBR_CS_KEY_RETURN;
	study_entry(cache, file, &key, offset);
}
