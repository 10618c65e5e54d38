/* SPDX-License-Identifier: GPL-2.0 */
/* Make rules, and apply them. All of it is inline, so that a warm frame stays in registers. */
#ifndef LBR_CS_UNWIND_RULE_H
#define LBR_CS_UNWIND_RULE_H

#include <linux/compiler.h>
#include <linux/nospec.h>

#include "unwind/frame/frame.h"

/* The address of a kept register that is saved nowhere. It cannot be read. */
#define LBR_CS_NO_ADDRESS	1
/* How far a callee may move its return address from its caller's rsp. */
#define LBR_CS_MAX_SLOT_MOVE	4096

static inline enum lbr_cs_reg lbr_cs_kept_reg(enum lbr_cs_kept kept)
{
	return kept == LBR_CS_KEPT_BP ? LBR_CS_BP : LBR_CS_BX;
}

/* A rule from code, which follows only the kept registers. So far they are unchanged. */
static inline struct lbr_cs_rule lbr_cs_slot_rule(unsigned int base, s32 offset)
{
	return (struct lbr_cs_rule){
		.base = base,
		.offset = offset,
		.lost = (u16)~(BIT(LBR_CS_SP) | BIT(LBR_CS_BP) | BIT(LBR_CS_BX)),
	};
}

/* Say that the caller's @kept is @offset bytes from @anchor. */
static inline void lbr_cs_rule_save(struct lbr_cs_rule *rule, enum lbr_cs_kept kept,
				    enum lbr_cs_anchor anchor, s64 offset)
{
	bool usual;

	if (offset % 8 || offset != (s16)offset)
		anchor = LBR_CS_NOWHERE;
	if (kept == LBR_CS_KEPT_BP) {
		usual = anchor == LBR_CS_BY_SLOT && offset < 0 && offset >= -8 * 255;
		rule->bp_words = usual ? -offset / 8 : 0;
	} else {
		usual = anchor == LBR_CS_NOWHERE;
		rule->lost = (rule->lost & ~BIT(LBR_CS_BX)) | usual << LBR_CS_BX;
	}
	rule->saved[kept].anchor = usual ? LBR_CS_UNCHANGED : anchor;
	rule->saved[kept].words = usual ? 0 : offset / 8;
}

/* rbp points at the frame record: the caller's rbp, and above it the return address. */
static inline struct lbr_cs_rule lbr_cs_frame_record_rule(void)
{
	struct lbr_cs_rule rule = lbr_cs_slot_rule(LBR_CS_BP, 8);

	rule.bp_words = 1;
	rule.lost |= BIT(LBR_CS_BX);
	return rule;
}

static inline bool lbr_cs_is_record_rule(const struct lbr_cs_rule *rule)
{
	return rule->base == LBR_CS_BP && rule->offset == 8 && rule->kind == LBR_CS_RULE_SLOT;
}

static inline bool lbr_cs_is_detached(const struct lbr_cs_rule *rule)
{
	return rule->kind >= LBR_CS_RULE_REGISTER;
}

static __always_inline bool lbr_cs_register(struct lbr_cs_unwinder *u,
					    const struct lbr_cs_frame *frame, unsigned int reg,
					    u64 *value)
{
	u64 address = reg == LBR_CS_BP ? frame->saved[LBR_CS_KEPT_BP] :
		      reg == LBR_CS_BX ? frame->saved[LBR_CS_KEPT_BX] : 0;
	u64 word;

	if (reg == LBR_CS_SP) {
		*value = frame->sp;
		return true;
	}
	if (reg >= LBR_CS_NR_REGS || address == LBR_CS_NO_ADDRESS)
		return false;
	if (reg != LBR_CS_BP && (frame->lost & BIT(reg))) {
		u->missed_register = true;
		return false;
	}
	if (!address) {
		address = frame->regs[array_index_nospec(reg, LBR_CS_NR_REGS)];
		*value = address;
		if (!(frame->spilled & BIT(reg)))
			return true;
	}
	if (unlikely(!lbr_cs_read_stack(u->code.memory, address, &word))) {
		u->missed_stack |= address != LBR_CS_NO_ADDRESS;
		return false;
	}
	*value = word;
	return true;
}

/* Whether a frame-pointer walk would take its return address from @slot too. */
static inline bool lbr_cs_is_frame_record(struct lbr_cs_unwinder *u,
					  const struct lbr_cs_frame *frame, u64 slot)
{
	u64 bp;

	return lbr_cs_register(u, frame, LBR_CS_BP, &bp) && bp + 8 == slot;
}

/* The part of lbr_cs_apply_rule() for the rules with an unusual half. */
bool lbr_cs_apply_unusual(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
			  const struct lbr_cs_rule *rule, u64 base, u64 *slot);

/*
 * Turn @frame into its caller, whose address is read from *@slot and is not checked yet.
 * The stack may have shrunk. After false, @frame is of no use.
 */
static __always_inline bool lbr_cs_apply_rule(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
					      struct lbr_cs_rule rule, u64 *slot)
{
	u64 base = frame->sp, word;

	if (rule.base != LBR_CS_SP && !lbr_cs_register(u, frame, rule.base, &base))
		return false;
	if (unlikely(rule.unusual)) {
		/* These copies keep the addresses of the originals from escaping. */
		struct lbr_cs_frame caller = *frame;
		const struct lbr_cs_rule whole = rule;
		bool found = lbr_cs_apply_unusual(u, &caller, &whole, base, &word);

		*frame = caller;
		*slot = word;
		if (!found)
			return false;
	} else {
		*slot = base + rule.offset;
		if (unlikely(!lbr_cs_read_stack(u->code.memory, *slot, &word)))
			return false;
		frame->ip = word;
		frame->sp = *slot + 8;
	}
	if (rule.bp_words)
		frame->saved[LBR_CS_KEPT_BP] = *slot - 8 * rule.bp_words;
	frame->lost |= rule.lost;
	frame->arrival = LBR_CS_CALLED;
	return true;
}

#endif
