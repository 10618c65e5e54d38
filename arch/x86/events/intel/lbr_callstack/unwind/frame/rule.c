// SPDX-License-Identifier: GPL-2.0
#include "unwind/frame/rule.h"

static bool read_return_address(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				const struct lbr_cs_rule *rule, u64 base, u64 *slot, u64 *ip)
{
	struct lbr_cs_memory *memory = u->code.memory;

	*slot = 0;
	if (rule->kind == LBR_CS_RULE_INDIRECT &&
	    !lbr_cs_read_stack(memory, base + rule->extra, &base))
		return false;
	if (!lbr_cs_is_detached(rule)) {
		*slot = base + rule->offset;
		return lbr_cs_read_stack(memory, *slot, ip);
	}
	/* A frame that has made a call has a slot. */
	*slot = frame->sp + rule->offset;
	*ip = base;
	return lbr_cs_is_interrupted(frame) &&
	       (rule->kind == LBR_CS_RULE_REGISTER ||
		lbr_cs_read_stack(memory, base + rule->extra, ip));
}

static u64 find_saved(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      const struct lbr_cs_rule *rule, enum lbr_cs_kept kept, u64 base, u64 slot)
{
	switch (rule->saved[kept].anchor) {
	case LBR_CS_BY_SLOT:
		base = slot;
		break;
	case LBR_CS_BY_BP:
		if (!lbr_cs_register(u, frame, LBR_CS_BP, &base))
			return LBR_CS_NO_ADDRESS;
		break;
	case LBR_CS_BY_SP:
		base = frame->sp;
		break;
	case LBR_CS_BY_BASE:
		break;
	default:
		return LBR_CS_NO_ADDRESS;
	}
	return base + 8 * rule->saved[kept].words ?: LBR_CS_NO_ADDRESS;
}

static u64 find_sp(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   const struct lbr_cs_rule *rule, u64 slot)
{
	u64 sp = slot + 8 + 8 * rule->dropped, moved = 0;

	if (rule->sp_from == LBR_CS_SP_BELOW_RECORD)
		lbr_cs_read_stack(u->code.memory, slot - 16, &moved);
	else if (rule->sp_from && !(frame->lost & BIT(rule->sp_from)))
		lbr_cs_register(u, frame, rule->sp_from, &moved);
	return moved - sp <= LBR_CS_MAX_SLOT_MOVE && !(moved % 8) ? moved : sp;
}

bool lbr_cs_apply_unusual(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
			  const struct lbr_cs_rule *rule, u64 base, u64 *slot)
{
	const struct lbr_cs_frame callee = *frame;
	int kept;

	if (!read_return_address(u, &callee, rule, base, slot, &frame->ip))
		return false;
	frame->sp = find_sp(u, &callee, rule, *slot);
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++) {
		if (rule->saved[kept].anchor == LBR_CS_UNCHANGED)
			continue;
		frame->saved[kept] = find_saved(u, &callee, rule, kept, base, *slot);
		frame->lost &= ~BIT(lbr_cs_kept_reg(kept));
	}
	return true;
}
