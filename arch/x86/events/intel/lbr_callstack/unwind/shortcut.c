// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/code/callers.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/shortcut.h"

#define MAX_FRAME_WORDS	256
#define MAX_FRAME_SIZE	(1024 * 1024)
#define CHUNK_WORDS	16
#define COPY_WORDS	8

static bool make_key(struct lbr_cs_scratch *s, u64 address, u64 kind, struct lbr_cs_key *key)
{
	key->address = address;
	key->space = s->sample->space;
	key->page = lbr_cs_page(s->code.memory, address) | kind;
	return lbr_cs_key_read_code(s->code.memory, key);
}

/* A study found that one rule holds for a stretch of code. */
bool lbr_cs_from_block(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	struct lbr_cs_key block = lbr_cs_block_key(s->sample->space, s->frame->key.address), anchor;

	return lbr_cs_cache_recall(s->cache, &block, rule) &&
	       s->frame->key.address - block.address - block.stretch.start < block.stretch.size &&
	       make_key(s, block.address + block.stretch.anchor, 0, &anchor) &&
	       lbr_cs_fingerprint(&anchor) == block.stretch.fingerprint &&
	       lbr_cs_hop(s, rule) == LBR_CS_HOP_PROVED && !lbr_cs_witness_objects(s);
}

/* In a prologue or an epilogue the true slot lies lower, and holds the same address. */
static bool is_lowest_copy(struct lbr_cs_scratch *s)
{
	u64 words[CHUNK_WORDS], at = s->frame->sp, left = (s->caller->slot - at) / 8;

	if (left > MAX_FRAME_WORDS || !lbr_cs_spend(&s->code, left / CHUNK_WORDS))
		return false;
	for (; left; at += sizeof(words)) {
		unsigned int count = min_t(u64, left, CHUNK_WORDS);

		if (!lbr_cs_read(s->code.memory, at, words, count * sizeof(*words)))
			return false;
		for (left -= count; count; count--)
			if (words[count - 1] == s->caller->ip)
				return false;
	}
	return true;
}

static bool leads_to(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
		     const struct lbr_cs_call *call)
{
	return lbr_cs_hop(s, rule) == LBR_CS_HOP_PROVED && lbr_cs_returns_to(call, s->caller->ip);
}

static bool holds_return(struct lbr_cs_scratch *s, u64 slot, const struct lbr_cs_call *call)
{
	u64 word;

	return slot - s->frame->sp <= MAX_FRAME_SIZE &&
	       lbr_cs_read_stack(s->code.memory, slot, &word) && lbr_cs_returns_to(call, word);
}

/* Assembly may push a copy of its return address, which then lies just below the true one. */
static bool is_repeated_above(struct lbr_cs_scratch *s, const struct lbr_cs_call *call)
{
	unsigned int word;

	for (word = 1; word <= COPY_WORDS; word++)
		if (holds_return(s, s->frame->sp + 8 * word, call))
			return true;
	return false;
}

/* The top word can also be stale, or a realigned frame's copy of what r10 points behind. */
static bool is_frameless(struct lbr_cs_scratch *s, const struct lbr_cs_call *call)
{
	const u64 *regs = s->frame->regs, sp = s->frame->sp;

	return regs && lbr_cs_is_aligned_slot(sp) && holds_return(s, sp, call) &&
	       !holds_return(s, regs[LBR_CS_BP] + 8, call) &&
	       !holds_return(s, regs[LBR_CS_R10] - 8, call) && !is_repeated_above(s, call);
}

/* The ring names the function and its return address, so a rule is easy to test. */
bool lbr_cs_from_same_function(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_call *call = lbr_cs_witness_expected(&s->ring);
	struct lbr_cs_key key;

	if (!call || !lbr_cs_witness_is_frame(call))
		return false;
	if (is_frameless(s, call)) {
		*rule = (struct lbr_cs_rule){
			.kind = LBR_CS_RULE_SLOT, .base = LBR_CS_SP, .flags = LBR_CS_RULE_SURE,
		};
		return leads_to(s, rule, call);
	}

	if (!make_key(s, call->to, LBR_CS_KEY_ENTRY, &key))
		return false;
	if (!lbr_cs_cache_find(s->cache, &key, rule)) {
		if (!lbr_cs_read_prologue(s, call->to, rule))
			*rule = (struct lbr_cs_rule){ .kind = LBR_CS_RULE_NONE };
		rule->flags = LBR_CS_RULE_SURE;
		lbr_cs_cache_store(s->cache, &key, rule);
	}
	return rule->kind != LBR_CS_RULE_NONE && leads_to(s, rule, call) && is_lowest_copy(s) &&
	       (!s->frame->interrupted || lbr_cs_may_contain_frame(s, call->to));
}

/*
 * @rule has just led to s->caller. One based on rbp would fit frameless callees too.
 * One from half a prologue would later find stale copies, which recursion leaves.
 */
void lbr_cs_remember_for_function(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	struct lbr_cs_rule general = *rule;
	struct lbr_cs_key key;

	if (s->frame->interrupted || rule->kind != LBR_CS_RULE_SLOT || rule->base != LBR_CS_SP ||
	    !rule->offset || !lbr_cs_witness_confirms(s) ||
	    !make_key(s, s->ring.next->to, LBR_CS_KEY_ENTRY, &key))
		return;
	general.flags = (rule->flags & LBR_CS_RULE_NO_RETURN) | LBR_CS_RULE_SURE;
	lbr_cs_cache_store(s->cache, &key, &general);
}
