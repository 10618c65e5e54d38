// SPDX-License-Identifier: GPL-2.0
/*
 * The warm path: hops from one cached, plain rule to the next, with the ring
 * agreeing or used up. It takes no hop that lbr_cs_hop() would not prove, and
 * leaves everything else to the general loop.
 */
#include "hop.h"
#include "landmark.h"
#include "plain.h"
#include "witness.h"

static __always_inline void restore(struct lbr_cs_frame *frame, enum lbr_cs_kept kept, u64 slot)
{
	u8 saved = frame->rule.saved[kept];

	if (saved == LBR_CS_SAVED_UNCHANGED)
		return;
	frame->kept[kept].word = slot + frame->rule.saved_offset[kept];
	frame->kept[kept].held = saved == LBR_CS_SAVED_BY_SLOT ? LBR_CS_HELD_ADDRESS :
								 LBR_CS_HELD_NOTHING;
}

void lbr_cs_follow_plain(struct lbr_cs_scratch *s, struct lbr_cs_chain *chain)
{
	const struct lbr_cs_call *call = s->ring.next;
	const struct lbr_cs_call *last = s->ring.in_step ? s->ring.end : call;
	struct lbr_cs_memory *memory = s->code.memory;
	struct lbr_cs_frame *frame = s->frame;
	struct lbr_cs_key key = { .space = frame->key.space };
	u64 *next = chain->ip + chain->nr, *end = chain->ip + chain->max;
	u64 sp = frame->sp;

	while (next < end && (frame->rule.flags & LBR_CS_RULE_PLAIN) &&
	       !lbr_cs_at_start_of_stack(s, sp)) {
		u64 slot = sp + frame->rule.offset, ip;
		struct lbr_cs_rule rule;

		if (frame->rule.base == LBR_CS_BP) {
			if (!lbr_cs_resolve(memory, &frame->kept[LBR_CS_KEPT_BP]))
				break;
			slot = frame->kept[LBR_CS_KEPT_BP].word + frame->rule.offset;
		}
		if (slot < sp || !lbr_cs_read_stack(memory, slot, &ip) ||
		    (call < last && !lbr_cs_returns_to(call, ip)))
			break;

		/* Only a proved return address, in an executable page, can be found. */
		key.address = ip - 1;
		key.page = lbr_cs_page(memory, key.address) | LBR_CS_KEY_RETURN;
		if (!lbr_cs_key_read_code(memory, &key) ||
		    !lbr_cs_cache_find(s->cache, &key, &rule))
			break;

		restore(frame, LBR_CS_KEPT_BP, slot);
		restore(frame, LBR_CS_KEPT_BX, slot);
		s->callee_stuck = frame->rule.flags & LBR_CS_RULE_NO_RETURN;
		frame->rule = rule;
		frame->key = key;
		call += call < last;
		sp = slot + 8;
		*next++ = ip;
	}

	if (next > chain->ip + chain->nr) {
		frame->ip = next[-1];
		frame->sp = sp;
		frame->interrupted = false;
		frame->regs = NULL;
		s->ring.next = call;
		chain->nr = next - chain->ip;
	}
}
