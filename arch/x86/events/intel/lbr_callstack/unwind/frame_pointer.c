// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/frame_pointer.h"
#include "unwind/x86/callsite.h"

#define EXPECTED_WORDS		1024
#define FRAME_WORDS		512
#define ENTRY_CODE_WORDS	8
#define RAISE_SIZE		1024	/* of _Unwind_RaiseException() and its like */

static const struct lbr_cs_rule frame_pointer_rule = {
	.kind = LBR_CS_RULE_SLOT,
	.base = LBR_CS_BP,
	.offset = 8,
	.saved = { LBR_CS_SAVED_BY_SLOT, LBR_CS_SAVED_LOST },
	.saved_offset = { -8 },
};

static bool hop_to_slot(struct lbr_cs_scratch *s, u64 slot, struct lbr_cs_rule *rule)
{
	*rule = (struct lbr_cs_rule){
		.kind = LBR_CS_RULE_SLOT, .base = LBR_CS_SP, .offset = slot - s->frame->sp,
	};
	if (lbr_cs_is_frame_record(s, slot))
		*rule = frame_pointer_rule;
	return lbr_cs_hop(s, rule) == LBR_CS_HOP_PROVED;
}

/* The ring's next entry need not be the parent, so nothing else may come first. */
bool lbr_cs_by_expected_return(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_call *expected = lbr_cs_witness_expected(&s->ring);
	struct lbr_cs_scan scan;

	if (!expected)
		return false;
	lbr_cs_scan_begin(&scan, s->frame->sp, ~0ULL, EXPECTED_WORDS);
	return lbr_cs_scan_return(s, &scan) && lbr_cs_returns_to(expected, scan.word) &&
	       hop_to_slot(s, scan.slot, rule);
}

/* Generated code that has no frame, and whose return the walk could not find. */
bool lbr_cs_by_top_of_stack(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	return s->frame->regs && lbr_cs_is_generated(&s->code, s->frame->ip) &&
	       lbr_cs_is_aligned_slot(s->frame->sp) && !lbr_cs_witness_expected(&s->ring) &&
	       hop_to_slot(s, s->frame->sp, rule);
}

static bool holds_no_return(struct lbr_cs_scratch *s, u64 start, u64 end, unsigned int max_words)
{
	struct lbr_cs_scan scan;

	if (end - start > 8 * max_words)
		return false;
	lbr_cs_scan_begin(&scan, start, end, max_words);
	return !lbr_cs_scan_return(s, &scan) && !scan.left;
}

/* In any callee of the function that made the record, the stack pointer would be lower. */
static bool is_exactly_called_frame(struct lbr_cs_scratch *s)
{
	u64 entry = lbr_cs_callee(&s->code, s->caller->ip);
	struct lbr_cs_rule prologue;

	return entry && entry <= s->frame->ip && lbr_cs_read_prologue(s, entry, &prologue) &&
	       s->frame->sp + prologue.offset == s->caller->slot;
}

/* Whether the frame record at rbp is this function's, and not an outer one's. */
static bool owns_frame_record(struct lbr_cs_scratch *s)
{
	const struct lbr_cs_frame *frame = s->frame, *caller = s->caller;

	/* Runtimes keep frame pointers throughout their own code. */
	if (!frame->regs && lbr_cs_is_generated(&s->code, frame->ip) &&
	    lbr_cs_is_generated(&s->code, caller->ip))
		return true;
	/* Unreadable code was probably built like its neighbours. */
	if (!frame->key.page && !frame->interrupted)
		return s->by_frame_record && caller->slot > frame->sp;
	/* Otherwise its own return address would lie on the way, as stale ones can too. */
	return is_exactly_called_frame(s) ||
	       holds_no_return(s, frame->sp, caller->slot - 8, FRAME_WORDS);
}

bool lbr_cs_by_frame_pointer(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	*rule = frame_pointer_rule;
	return lbr_cs_hop(s, rule) <= LBR_CS_HOP_ABSENT && !lbr_cs_witness_objects(s) &&
	       owns_frame_record(s);
}

/*
 * While libgcc overwrites its frame, the saved registers are in doubt. The
 * return address is still the true one if it follows a call to this function.
 */
bool lbr_cs_hop_if_intact(struct lbr_cs_scratch *s)
{
	struct lbr_cs_rule rule = frame_pointer_rule;
	u64 callee;

	rule.saved[LBR_CS_KEPT_BP] = LBR_CS_SAVED_LOST;
	if (lbr_cs_hop(s, &rule) != LBR_CS_HOP_PROVED)
		return false;
	callee = lbr_cs_callee(&s->code, s->caller->ip);
	return callee && s->frame->ip - lbr_cs_skip_stubs(&s->code, callee) < RAISE_SIZE;
}

/* Entry code of an unknown shape: too close to the start of the stack to have a caller. */
bool lbr_cs_nothing_above(struct lbr_cs_scratch *s)
{
	return holds_no_return(s, s->frame->sp, s->sample->start_stack, ENTRY_CODE_WORDS);
}
