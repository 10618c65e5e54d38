// SPDX-License-Identifier: GPL-2.0
/*
 * The warm path: hops from one cached, plain rule to the next, with the ring
 * agreeing or used up. It leaves everything else to the general loop.
 *
 * Most of a hop's cost is the check that the code is unchanged. That is skipped
 * for an address which passed it in this sample, or lately in the same slot:
 * then the frame is most likely still the same one, and its code cannot have gone.
 */
#include "unwind/boundary.h"
#include "unwind/fast_path.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/search.h"

static __always_inline void restore(struct lbr_cs_frame *frame, enum lbr_cs_kept kept, u64 slot)
{
	u8 saved = frame->rule.saved[kept];

	if (saved == LBR_CS_SAVED_UNCHANGED)
		return;
	frame->kept[kept].word = slot + frame->rule.saved_offset[kept];
	frame->kept[kept].held = saved == LBR_CS_SAVED_BY_SLOT ? LBR_CS_HELD_ADDRESS :
								 LBR_CS_HELD_NOTHING;
}

static bool refresh(struct lbr_cs_scratch *s, struct lbr_cs_recent *recent, u64 ip, u64 slot)
{
	struct lbr_cs_key key = { .address = ip - 1, .space = s->sample->space };

	/* Only a proved return address, in an executable page, can be found. */
	key.page = lbr_cs_page(s->code.memory, key.address) | LBR_CS_KEY_RETURN;
	recent->space = key.space;
	recent->sample = s->samples;
	recent->ip = ip;
	recent->slot = slot;
	if (lbr_cs_key_read_code(s->code.memory, &key) &&
	    lbr_cs_cache_find(s->cache, &key, &recent->rule)) {
		/* A study may correct it at any time. */
		if (!(recent->rule.flags & (LBR_CS_RULE_SURE | LBR_CS_RULE_STUDIED)))
			recent->slot = 0;
		return true;
	}
	recent->sample = s->samples - LBR_CS_RARELY;
	return false;
}

static __always_inline const struct lbr_cs_rule *find_rule(struct lbr_cs_scratch *s, u64 ip,
							   u64 slot)
{
	struct lbr_cs_recent *recent = &s->recent[ip * LBR_CS_HASH >> (64 - LBR_CS_RECENT_BITS)];
	u64 age = s->samples - recent->sample;

	if (recent->ip == ip && recent->space == s->sample->space &&
	    (recent->slot == slot ? age < LBR_CS_RARELY : !age))
		return &recent->rule;
	return refresh(s, recent, ip, slot) ? &recent->rule : NULL;
}

void lbr_cs_follow_plain(struct lbr_cs_scratch *s, struct lbr_cs_chain *chain)
{
	const struct lbr_cs_call *call = s->ring.next;
	const struct lbr_cs_call *last = s->ring.in_step ? s->ring.end : call;
	u64 *next = chain->ip + chain->nr, *end = chain->ip + chain->max;
	struct lbr_cs_memory *memory = s->code.memory;
	struct lbr_cs_frame *frame = s->frame;
	u64 sp = frame->sp;

	while (next < end && (frame->rule.flags & LBR_CS_RULE_PLAIN) &&
	       !lbr_cs_at_start_of_stack(s, sp)) {
		u64 slot = sp + frame->rule.offset;
		const struct lbr_cs_rule *rule;

		if (frame->rule.base == LBR_CS_BP) {
			if (!lbr_cs_resolve(memory, &frame->kept[LBR_CS_KEPT_BP]))
				break;
			slot = frame->kept[LBR_CS_KEPT_BP].word + frame->rule.offset;
		}
		if (slot < sp || !lbr_cs_read_stack(memory, slot, next) ||
		    (call < last && !lbr_cs_returns_to(call, *next)))
			break;
		rule = find_rule(s, *next, slot);
		if (!rule)
			break;

		restore(frame, LBR_CS_KEPT_BP, slot);
		restore(frame, LBR_CS_KEPT_BX, slot);
		s->callee_stuck = frame->rule.flags & LBR_CS_RULE_NO_RETURN;
		frame->rule = *rule;
		call += call < last;
		sp = slot + 8;
		next++;
	}
	if (next == chain->ip + chain->nr)
		return;

	chain->nr = next - chain->ip;
	s->ring.next = call;
	frame->ip = next[-1];
	frame->sp = sp;
	frame->interrupted = false;
	frame->regs = NULL;
	/* The general loop needs the frame's key, unless the chain ends here. */
	if (frame->rule.kind != LBR_CS_RULE_OUTERMOST &&
	    lbr_cs_prove(s, frame) != LBR_CS_HOP_PROVED)
		frame->key.page = 0;
}
