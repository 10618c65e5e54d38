// SPDX-License-Identifier: GPL-2.0
/* Settle an address that the code left open, by the file's unwind tables. */
#include "unwind/code/learned.h"
#include "unwind/table/cfi.h"
#include "unwind/table/elf.h"

#define INT3		0xcc
/* A block has one stretch, which a prologue's short rows should not take. */
#define MIN_STRETCH	32
#define MAX_REACH	(32 << 10)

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

static bool read_row(struct lbr_cs_file *file, u64 offset, struct lbr_cs_row *row)
{
	struct lbr_cs_stream stream;
	u64 address = 0;

	return lbr_cs_find_fde(file, offset, &stream, &address) &&
	       lbr_cs_cfi_row(&stream, address, row);
}

/* Spare the row's other addresses their search. */
static void store_blocks(struct lbr_cs_cache *cache, const struct lbr_cs_key *place,
			 const struct lbr_cs_row *row)
{
	u64 address = place->address - min_t(u64, row->before, MAX_REACH);
	u64 end = place->address + min_t(u64, row->after, MAX_REACH);
	struct lbr_cs_key block;

	for (; address < end; address += block.stretch.size) {
		block = lbr_cs_block_key(place->space, address);
		block.stretch = (struct lbr_cs_stretch){
			.fingerprint = lbr_cs_fingerprint(place),
			.anchor = place->address - block.address,
			.start = address - block.address,
		};
		block.stretch.size = min_t(u64, end - address,
					   LBR_CS_BLOCK_SIZE - block.stretch.start);
		if (block.stretch.size >= MIN_STRETCH)
			lbr_cs_cache_store(cache, &block, &row->rule);
	}
}

static void study_entry(struct lbr_cs_cache *cache, struct lbr_cs_file *file,
			struct lbr_cs_key *key, u64 offset)
{
	struct lbr_cs_rule rule;
	struct lbr_cs_row row;

	if (!lbr_cs_cache_recall(cache, key, &rule) || (rule.flags & LBR_CS_RULE_STUDIED))
		return;
	if (holds_code(file, key, offset) && read_row(file, offset, &row)) {
		row.rule.flags = LBR_CS_RULE_SURE | LBR_CS_RULE_STUDIED;
		if (row.rule.kind == LBR_CS_RULE_SLOT)
			store_blocks(cache, key, &row);
		/* Hand-written tables are wrong more often than a rule that was confirmed. */
		if (!(rule.flags & LBR_CS_RULE_SURE)) {
			row.rule.flags |= rule.flags;
			rule = row.rule;
		}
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
