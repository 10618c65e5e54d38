// SPDX-License-Identifier: GPL-2.0
#include "callsite.h"
#include "hop.h"
#include "landmark.h"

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
	if (frame->held[kept] == LBR_CS_HELD_ADDRESS)
		frame->held[kept] =
			lbr_cs_read_stack(s->code.memory, frame->kept[kept], &frame->kept[kept]) ?
			LBR_CS_HELD_VALUE : LBR_CS_HELD_NOTHING;
	*value = frame->kept[kept];
	return frame->held[kept] == LBR_CS_HELD_VALUE;
}

/* Whether a frame-pointer walk would take its return address from @slot too. */
bool lbr_cs_is_frame_record(struct lbr_cs_scratch *s, u64 slot)
{
	u64 bp;

	return lbr_cs_register(s, LBR_CS_BP, &bp) && bp + 8 == slot;
}

/* A frame that follows no call needs no proof, and may lie in an absent page. */
void lbr_cs_look_up_interrupted(struct lbr_cs_scratch *s, struct lbr_cs_frame *frame)
{
	u64 page = lbr_cs_page(s->code.memory, frame->ip);

	frame->interrupted = true;
	if (page & LBR_CS_PAGE_EXECUTABLE) {
		lbr_cs_look_up(s, frame, frame->ip, page);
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
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++) {
		frame->kept[kept] = regs[lbr_cs_kept_reg(kept)];
		frame->held[kept] = LBR_CS_HELD_VALUE;
	}
	lbr_cs_look_up_interrupted(s, frame);
}

/* The cache holds only proved return addresses, so a hit is a proof. */
static __always_inline enum lbr_cs_verdict prove(struct lbr_cs_scratch *s,
						 struct lbr_cs_frame *caller)
{
	u64 page;

	if (unlikely(caller->ip < s->sample->min_address || !caller->ip))
		return LBR_CS_HOP_LOW;
	page = lbr_cs_page(s->code.memory, caller->ip - 1);
	if (unlikely(!(page & LBR_CS_PAGE_EXECUTABLE))) {
		caller->key.address = caller->ip - 1;
		caller->key.page = 0;
		caller->cached = false;
		return page ? LBR_CS_HOP_NO_CODE : LBR_CS_HOP_ABSENT;
	}

	lbr_cs_look_up(s, caller, caller->ip - 1, page | LBR_CS_KEY_RETURN);
	if (likely(caller->cached) || lbr_cs_follows_call(&s->code, caller->ip) ||
	    lbr_cs_is_planted_return(&s->code, caller->ip))
		return LBR_CS_HOP_PROVED;
	return LBR_CS_HOP_UNCALLED;
}

static bool find_slot(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule, u64 *slot)
{
	u64 base;

	if (!lbr_cs_register(s, rule->base, &base))
		return false;
	if (rule->kind == LBR_CS_RULE_INDIRECT &&
	    !lbr_cs_read_stack(s->code.memory, base + rule->extra, &base))
		return false;
	*slot = base + rule->offset;

	/* The stack must grow, except that a frame pointer may lead to another stack. */
	if (rule->kind == LBR_CS_RULE_REGISTER)
		return *slot + 8 >= s->frame->sp;
	return *slot >= s->frame->sp ||
	       (rule->base == LBR_CS_BP && rule->offset == 8 && *slot < s->frame->sp - 8 &&
		s->stack_switches < LBR_CS_MAX_STACK_SWITCHES);
}

static void restore_by_bp(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	int kept;
	u64 bp;

	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++) {
		if (rule->saved[kept] == LBR_CS_SAVED_BY_BP && lbr_cs_register(s, LBR_CS_BP, &bp)) {
			s->caller->kept[kept] = bp + rule->saved_offset[kept];
			s->caller->held[kept] = LBR_CS_HELD_ADDRESS;
		}
	}
}

/* Fill in s->caller by a rule that names a slot. Nothing else changes. */
enum lbr_cs_verdict lbr_cs_hop(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	struct lbr_cs_frame *frame = s->frame, *caller = s->caller;

	if (!find_slot(s, rule, &caller->slot))
		return LBR_CS_HOP_BAD_STACK;
	if (rule->kind == LBR_CS_RULE_REGISTER ?
	    !lbr_cs_register(s, rule->extra, &caller->ip) :
	    !lbr_cs_read_stack(s->code.memory, caller->slot, &caller->ip))
		return LBR_CS_HOP_BAD_STACK;

	caller->sp = caller->slot + 8 + 8 * rule->dropped;
	caller->interrupted = false;
	caller->regs = NULL;
	lbr_cs_restore(frame, caller, rule, LBR_CS_KEPT_BP);
	lbr_cs_restore(frame, caller, rule, LBR_CS_KEPT_BX);
	restore_by_bp(s, rule);
	return prove(s, caller);
}
