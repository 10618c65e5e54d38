// SPDX-License-Identifier: GPL-2.0
#include "unwind/boundary.h"
#include "unwind/frame/check.h"
#include "unwind/x86/callsite.h"

/* The value of a register in the current frame. */
bool lbr_cs_register(struct lbr_cs_scratch *s, unsigned int reg, u64 *value)
{
	struct lbr_cs_frame *frame = s->frame;
	enum lbr_cs_kept kept = reg == LBR_CS_BP ? LBR_CS_KEPT_BP : LBR_CS_KEPT_BX;

	if (reg == LBR_CS_SP) {
		*value = frame->sp;
		return true;
	}
	if (reg != lbr_cs_kept_reg(kept)) {
		if (!frame->regs || reg >= LBR_CS_NR_REGS)
			return false;
		*value = frame->regs[reg];
		return true;
	}
	if (!lbr_cs_resolve(s->code.memory, &frame->kept[kept]))
		return false;
	*value = frame->kept[kept].word;
	return true;
}

/* Whether a frame-pointer walk would take its return address from @slot too. */
bool lbr_cs_is_frame_record(struct lbr_cs_scratch *s, u64 slot)
{
	u64 bp;

	return lbr_cs_register(s, LBR_CS_BP, &bp) && bp + 8 == slot;
}

/* Fill in the key of @frame, whose page is executable, and ask the cache. */
static void look_up(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame, u64 address, u64 page)
{
	frame->key.address = address;
	frame->key.page = page;
	frame->cached = lbr_cs_key_read_code(s->code.memory, &frame->key) &&
			lbr_cs_cache_find(s->cache, &frame->key, &frame->rule);
}

/* A frame that follows no call needs no proof, and may lie in an absent page. */
void lbr_cs_look_up_interrupted(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame)
{
	u64 page = lbr_cs_page(s->code.memory, frame->ip);

	frame->interrupted = true;
	if (page & LBR_CS_PAGE_EXECUTABLE) {
		look_up(s, frame, frame->ip, page);
	} else {
		frame->key.address = frame->ip;
		frame->key.page = 0;
		frame->cached = false;
	}
}

void lbr_cs_set_interrupted(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame, u64 ip,
			    const u64 *regs)
{
	int kept;

	frame->ip = ip;
	frame->sp = regs[LBR_CS_SP];
	frame->regs = regs;
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++)
		frame->kept[kept] = (struct lbr_cs_lazy){ regs[lbr_cs_kept_reg(kept)] };
	lbr_cs_look_up_interrupted(s, frame);
}

/* The cache holds only proved return addresses, so a hit is a proof. */
enum lbr_cs_verdict lbr_cs_prove(struct lbr_cs_scratch *s, struct lbr_cs_frame *caller)
{
	u64 page;

	if (unlikely(caller->ip < s->sample->min_address || !caller->ip))
		return LBR_CS_HOP_LOW;
	page = lbr_cs_page(s->code.memory, caller->ip - 1);
	if (unlikely(!(page & LBR_CS_PAGE_EXECUTABLE))) {
		caller->key.address = caller->ip - 1;
		caller->key.page = 0;
		caller->cached = false;
		/* A tagged integer or a kernel address will never be mapped in. */
		if (page || !(u32)caller->ip || !lbr_cs_is_user_address(caller->ip))
			return LBR_CS_HOP_NO_CODE;
		return LBR_CS_HOP_ABSENT;
	}

	look_up(s, caller, caller->ip - 1, page | LBR_CS_KEY_RETURN);
	if (likely(caller->cached) || lbr_cs_follows_call(&s->code, caller->ip) ||
	    lbr_cs_is_planted_return(&s->code, caller->ip))
		return LBR_CS_HOP_PROVED;
	return LBR_CS_HOP_UNCALLED;
}

static bool read_slot(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule, u64 base)
{
	struct lbr_cs_frame *caller = s->caller;

	if (rule->kind == LBR_CS_RULE_INDIRECT &&
	    !lbr_cs_read_stack(s->code.memory, base + rule->extra, &base))
		return false;
	caller->slot = base + rule->offset;

	/* The stack must grow, except that a frame pointer may lead to another stack. */
	if (caller->slot < s->frame->sp &&
	    (rule->base != LBR_CS_BP || rule->offset != 8 || caller->slot + 8 >= s->frame->sp ||
	     s->stack_switches >= LBR_CS_MAX_STACK_SWITCHES))
		return false;
	return lbr_cs_read_stack(s->code.memory, caller->slot, &caller->ip);
}

/* Only a frame that was caught in the act can be without a slot. */
static bool read_detached(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule, u64 base)
{
	struct lbr_cs_frame *caller = s->caller;

	caller->slot = s->frame->sp + rule->offset;
	caller->ip = base;
	return s->frame->regs && rule->offset >= -8 &&
	       (rule->kind == LBR_CS_RULE_REGISTER ||
		lbr_cs_read_stack(s->code.memory, base + rule->extra, &caller->ip));
}

static void restore(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule, u64 base,
		    enum lbr_cs_kept kept)
{
	struct lbr_cs_frame *caller = s->caller;
	bool known = true;

	switch (rule->saved[kept]) {
	case LBR_CS_SAVED_UNCHANGED:
		caller->kept[kept] = s->frame->kept[kept];
		return;
	case LBR_CS_SAVED_BY_SLOT:
		base = caller->slot;
		break;
	case LBR_CS_SAVED_BY_BP:
		known = lbr_cs_register(s, LBR_CS_BP, &base);
		break;
	case LBR_CS_SAVED_BY_BASE:
		break;
	default:
		known = false;
	}
	caller->kept[kept].word = base + rule->saved_offset[kept];
	caller->kept[kept].held = known ? LBR_CS_HELD_ADDRESS : LBR_CS_HELD_NOTHING;
}

/* Fill in s->caller by a rule that names a slot. Nothing else changes. */
enum lbr_cs_verdict lbr_cs_hop(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	struct lbr_cs_frame *caller = s->caller;
	u64 base;

	if (!lbr_cs_register(s, rule->base, &base) ||
	    !(lbr_cs_is_detached(rule) ? read_detached(s, rule, base) : read_slot(s, rule, base)))
		return LBR_CS_HOP_BAD_STACK;

	caller->sp = caller->slot + 8 + 8 * rule->dropped;
	caller->interrupted = false;
	caller->regs = NULL;
	restore(s, rule, base, LBR_CS_KEPT_BP);
	restore(s, rule, base, LBR_CS_KEPT_BX);
	return lbr_cs_prove(s, caller);
}
