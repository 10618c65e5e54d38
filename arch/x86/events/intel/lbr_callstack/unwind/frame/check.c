// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>
#include <linux/string.h>

#include "unwind/frame/check.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/stubs.h"

#define CHECK_COST	260

const struct lbr_cs_rule lbr_cs_frame_record_rule = {
	.kind = LBR_CS_RULE_SLOT,
	.base = LBR_CS_BP,
	.offset = 8,
	.saved = { LBR_CS_SAVED_BY_SLOT, LBR_CS_SAVED_LOST },
	.saved_offset = { -8 },
};

bool lbr_cs_register(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     unsigned int reg, u64 *value)
{
	if (reg == LBR_CS_SP) {
		*value = frame->sp;
		return true;
	}
	if (reg >= LBR_CS_NR_REGS)
		return false;
	reg = array_index_nospec(reg, LBR_CS_NR_REGS);
	if (frame->skipped & BIT(reg)) {
		u->needs_skipped = true;
		return false;
	}
	*value = frame->regs[reg];
	return (frame->known & BIT(reg)) &&
	       (!(frame->spilled & BIT(reg)) || lbr_cs_read_stack(u->code.memory, *value, value));
}

/* Whether a frame-pointer walk would take its return address from @slot too. */
bool lbr_cs_is_frame_record(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 slot)
{
	u64 bp;

	return lbr_cs_register(u, frame, LBR_CS_BP, &bp) && bp + 8 == slot;
}

void lbr_cs_set_caught(struct lbr_cs_frame *frame, u64 ip)
{
	frame->ip = ip;
	frame->sp = frame->regs[LBR_CS_SP];
	frame->known = GENMASK(LBR_CS_NR_REGS - 1, 0);
	frame->spilled = 0;
	frame->skipped = 0;
	frame->interrupted = true;
	frame->caught = true;
	frame->planted = false;
	frame->callee_never_returns = false;
}

void lbr_cs_mark_uncalled(struct lbr_cs_unwinder *u, unsigned int index)
{
	if (!u->has_uncalled)
		memset(u->uncalled, 0, sizeof(u->uncalled));
	u->has_uncalled = true;
	u->uncalled[index / 64] |= BIT(index % 64);
}

bool lbr_cs_is_uncalled(const struct lbr_cs_unwinder *u, unsigned int index)
{
	return u->has_uncalled && (u->uncalled[index / 64] & BIT(index % 64));
}

static void begin_caller(const struct lbr_cs_frame *frame, struct lbr_cs_candidate *found)
{
	found->caller = *frame;
	found->caller.interrupted = false;
	found->caller.caught = false;
	found->caller.planted = false;
	found->caller.callee_never_returns = false;
	found->role = LBR_CS_CALLER;
	found->check = LBR_CS_CHECK_BAD_STACK;
}

void lbr_cs_begin_caller(const struct lbr_cs_frame *frame, struct lbr_cs_candidate *found)
{
	found->rule = (struct lbr_cs_rule){};
	begin_caller(frame, found);
}

/* The landing will take rsp from this word, which is 0 between calls. */
bool lbr_cs_landing_is_live(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 bp, word;

	return !lbr_cs_register(u, frame, LBR_CS_BP, &bp) ||
	       !lbr_cs_read_stack(u->code.memory, bp - 16, &word) || word;
}

static enum lbr_cs_check check(struct lbr_cs_unwinder *u, struct lbr_cs_frame *caller)
{
	u64 page;

	if (unlikely(caller->ip < u->sample->min_address || !caller->ip))
		return LBR_CS_CHECK_LOW;
	if (likely(lbr_cs_follows_call(&u->code, caller->ip)))
		return LBR_CS_CHECK_PASSED;

	page = lbr_cs_page(u->code.memory, caller->ip - 1);
	if (page & LBR_CS_PAGE_EXECUTABLE) {
		*u->code.budget -= 3 * CHECK_COST;
		if (lbr_cs_is_landing(&u->code, caller->ip) && !lbr_cs_landing_is_live(u, caller))
			return LBR_CS_CHECK_NO_CODE;
		caller->planted = lbr_cs_is_planted_return(&u->code, caller->ip);
		return caller->planted ? LBR_CS_CHECK_PASSED : LBR_CS_CHECK_UNCALLED;
	}
	/* A tagged integer or a kernel address will never be mapped in. */
	if (page || !(u32)caller->ip || !lbr_cs_is_user_address(caller->ip))
		return LBR_CS_CHECK_NO_CODE;
	return LBR_CS_CHECK_ABSENT;
}

bool lbr_cs_check(struct lbr_cs_unwinder *u, struct lbr_cs_candidate *found)
{
	*u->code.budget -= CHECK_COST;
	found->check = check(u, &found->caller);
	return found->check == LBR_CS_CHECK_PASSED;
}

static bool read_slot(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      const struct lbr_cs_rule *rule, u64 base, struct lbr_cs_frame *caller)
{
	if (rule->kind == LBR_CS_RULE_INDIRECT &&
	    !lbr_cs_read_stack(u->code.memory, base + rule->extra, &base))
		return false;
	caller->slot = base + rule->offset;

	/* The stack must grow, except that a frame pointer may lead to another stack. */
	if (caller->slot < frame->sp && (rule->base != LBR_CS_BP || rule->offset != 8 ||
					 !lbr_cs_may_switch_stack(frame, caller->slot + 8)))
		return false;
	return lbr_cs_read_stack(u->code.memory, caller->slot, &caller->ip);
}

/* Only a frame that was caught in the act can be without a slot. */
static bool read_detached(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  const struct lbr_cs_rule *rule, u64 base, struct lbr_cs_frame *caller)
{
	caller->slot = frame->sp + rule->offset;
	caller->ip = base;
	return frame->caught && rule->offset >= -8 &&
	       (rule->kind == LBR_CS_RULE_REGISTER ||
		lbr_cs_read_stack(u->code.memory, base + rule->extra, &caller->ip));
}

static void restore(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		    const struct lbr_cs_rule *rule, u64 base, enum lbr_cs_kept kept,
		    struct lbr_cs_frame *caller)
{
	bool known = true;

	switch (rule->saved[kept]) {
	case LBR_CS_SAVED_UNCHANGED:
		return;
	case LBR_CS_SAVED_BY_SLOT:
		base = caller->slot;
		break;
	case LBR_CS_SAVED_BY_BP:
		known = lbr_cs_register(u, frame, LBR_CS_BP, &base);
		break;
	case LBR_CS_SAVED_BY_SP:
		base = frame->sp;
		break;
	case LBR_CS_SAVED_BY_BASE:
		break;
	default:
		known = false;
	}
	lbr_cs_set_register(caller, lbr_cs_kept_reg(kept), base + rule->saved_offset[kept], known,
			    true);
}

/* @rule may be @found's own. */
bool lbr_cs_apply_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		       const struct lbr_cs_rule *rule, struct lbr_cs_candidate *found)
{
	const u16 kept = BIT(LBR_CS_BP) | BIT(LBR_CS_BX);
	struct lbr_cs_frame *caller = &found->caller;
	u64 base;

	found->rule = *rule;
	begin_caller(frame, found);
	if ((!frame->caught && !(BIT(rule->base) & (LBR_CS_CALLEE_SAVED | BIT(LBR_CS_SP)))) ||
	    !lbr_cs_register(u, frame, rule->base, &base) ||
	    !(lbr_cs_is_detached(rule) ? read_detached(u, frame, rule, base, caller) :
					 read_slot(u, frame, rule, base, caller)))
		return false;

	caller->sp = caller->slot + 8 + 8 * rule->dropped;
	caller->callee_never_returns = rule->never_returns;
	caller->known &= kept;
	caller->skipped &= kept;
	restore(u, frame, rule, base, LBR_CS_KEPT_BP, caller);
	restore(u, frame, rule, base, LBR_CS_KEPT_BX, caller);
	return lbr_cs_check(u, found);
}
