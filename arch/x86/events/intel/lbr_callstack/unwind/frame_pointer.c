// SPDX-License-Identifier: GPL-2.0
/* Hops without a rule from the code: by rbp, or to the first return address on the stack. */
#include <linux/minmax.h>

#include "unwind/code/methods.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/methods.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/link.h"

#define EXPECTED_WORDS	1024
#define FRAME_WORDS	512
#define SMALL_FRAME_WORDS 64
#define FUNCTION_REACH	(1024 << 10)
#define NEAR_PROLOGUE	4096
#define FAR_PROLOGUE	(32 << 10)
#define MAX_FRAME_SIZE	(64 << 10)
#define FEW_STEPS	40
#define RELOAD_INSNS	8

static enum lbr_cs_confidence hop_to_slot(struct lbr_cs_unwinder *u,
					  const struct lbr_cs_frame *frame, u64 slot,
					  struct lbr_cs_candidate *found)
{
	struct lbr_cs_rule rule = {
		.kind = LBR_CS_RULE_SLOT, .base = LBR_CS_SP, .offset = slot - frame->sp,
	};

	if (lbr_cs_is_frame_record(u, frame, slot))
		rule = lbr_cs_frame_record_rule;
	return lbr_cs_apply_rule(u, frame, &rule, found) ? LBR_CS_PLAUSIBLE : LBR_CS_NONE;
}

/* The ring's next entry need not be the parent, so nothing else may come first. */
enum lbr_cs_confidence lbr_cs_by_expected_return(struct lbr_cs_unwinder *u,
						 const struct lbr_cs_frame *frame,
						 struct lbr_cs_candidate *found)
{
	const struct lbr_cs_call *expected = lbr_cs_expected_call(u);
	struct lbr_cs_scan scan;

	lbr_cs_scan_begin(&scan, frame->sp, ~0ULL, EXPECTED_WORDS);
	if (!expected || !lbr_cs_scan_return(u, &scan) || !lbr_cs_returns_to(expected, scan.word))
		return LBR_CS_NONE;
	return hop_to_slot(u, frame, scan.slot, found);
}

/* In any callee of the function at @start, the stack pointer would be lower. */
static bool has_frame_of(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 start,
			 struct lbr_cs_candidate *found)
{
	s32 size;

	if (!start || frame->ip - start >= FUNCTION_REACH)
		return false;
	size = lbr_cs_size_with_frame_pointer(u, start);
	found->rule.fixed_size = size && frame->sp + size == found->caller.slot;
	return found->rule.fixed_size;
}

static bool has_callees_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			      struct lbr_cs_candidate *found)
{
	u64 callee = lbr_cs_callee(&u->code, found->caller.ip);

	if (!callee && lbr_cs_hints_confirm(u, &found->caller))
		callee = lbr_cs_expected_call(u)->to;
	return has_frame_of(u, frame, callee, found);
}

/* Where the call does not name the function. A fit could be chance in one without a frame. */
static bool has_nearest_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			      unsigned int reach, struct lbr_cs_candidate *found)
{
	u64 callee = lbr_cs_callee(&u->code, found->caller.ip);

	if ((callee && lbr_cs_size_with_frame_pointer(u, callee)) ||
	    (frame->interrupted && !lbr_cs_holds_no_return(u, frame->sp, frame->sp + 8, 1)))
		return false;
	callee = lbr_cs_find_fixed_prologue(u, lbr_cs_place(frame), reach);
	return has_frame_of(u, frame, callee, found);
}

/* The quick way through code that keeps frame pointers, if the record is surely this frame's. */
enum lbr_cs_confidence lbr_cs_by_frame_record(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	if (!lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found))
		return LBR_CS_NONE;
	/* That outweighs the ring, in which a change of goroutines leaves dead entries. */
	if (has_callees_frame(u, frame, found))
		return LBR_CS_LIKELY;
	if (frame->interrupted || lbr_cs_hints_object(u, frame, &found->caller))
		return LBR_CS_NONE;
	if (lbr_cs_follows_linked_call(&u->code, frame->ip))
		return LBR_CS_LIKELY;
	if (!lbr_cs_is_generated(&u->code, frame->ip))
		return has_nearest_frame(u, frame, NEAR_PROLOGUE, found) ? LBR_CS_LIKELY :
									   LBR_CS_NONE;
	/* HotSpot's compilers put a long nop behind each call, and may leave anything in rbp. */
	if (lbr_cs_matches(&u->code, frame->ip, "\x0f\x1f\x84") ||
	    !lbr_cs_holds_no_return(u, frame->sp, found->caller.slot - 8, SMALL_FRAME_WORDS))
		return LBR_CS_NONE;
	return LBR_CS_LIKELY;
}

/* Whether the code behind a call soon uses a word between rsp and rbp, through rbp. */
static bool reloads_through_rbp(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 bp)
{
	struct lbr_cs_insn insn;
	u64 ip = frame->ip;
	int i;

	for (i = 0; i < RELOAD_INSNS && lbr_cs_fetch(&u->code, ip, &insn); i++) {
		if (insn.memory && insn.rm == LBR_CS_BP)
			return insn.disp < 0 && bp + insn.disp >= frame->sp;
		if ((insn.op >= LBR_CS_OP_POP && insn.op != LBR_CS_OP_BRANCH) ||
		    (insn.clobbers & BIT(LBR_CS_BP)))
			break;
		ip += insn.length;
	}
	return false;
}

/* A large function that keeps a frame pointer, where no short path has led to a return. */
enum lbr_cs_confidence lbr_cs_by_far_frame_record(struct lbr_cs_unwinder *u,
						  const struct lbr_cs_frame *frame,
						  struct lbr_cs_candidate *found)
{
	u64 bp, next_bp;

	if (!lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found) ||
	    lbr_cs_hints_object(u, frame, &found->caller))
		return LBR_CS_NONE;
	bp = found->caller.slot - 8;
	if (!lbr_cs_read_stack(u->code.memory, bp, &next_bp) || next_bp - bp > MAX_FRAME_SIZE)
		return LBR_CS_NONE;
	/* A subroutine that uses its caller's rbp has its return address near the top. */
	if (((u->to_epilogue.has_locals_below_bp && lbr_cs_is_in_gap(&u->code, frame->ip)) ||
	     (!frame->interrupted && reloads_through_rbp(u, frame, bp))) &&
	    (lbr_cs_holds_no_return(u, frame->sp, min(frame->sp + 16, bp), 2) ||
	     lbr_cs_follows_linked_call(&u->code, found->caller.ip)))
		return LBR_CS_LIKELY;
	return !lbr_cs_is_generated(&u->code, frame->ip) &&
	       has_nearest_frame(u, frame, FAR_PROLOGUE, found) ? LBR_CS_LIKELY : LBR_CS_NONE;
}

/* Otherwise rbp may point at a local variable, beside a stale return address. */
static bool may_keep_frame_pointer(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return u->to_epilogue.has_locals_below_bp || u->to_epilogue.steps < FEW_STEPS ||
	       lbr_cs_is_generated(&u->code, frame->ip);
}

enum lbr_cs_confidence lbr_cs_by_frame_pointer(struct lbr_cs_unwinder *u,
					       const struct lbr_cs_frame *frame,
					       struct lbr_cs_candidate *found)
{
	const struct lbr_cs_frame *caller = &found->caller;

	lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found);
	if (!lbr_cs_may_be_code(found) || lbr_cs_hints_object(u, frame, caller))
		return LBR_CS_NONE;
	/* A linked frame is full of stale return addresses, but a subroutine's would be on top. */
	if (frame->caught && lbr_cs_follows_linked_call(&u->code, caller->ip) &&
	    lbr_cs_holds_no_return(u, frame->sp, frame->sp + 8, 1))
		return LBR_CS_PLAUSIBLE;
	/* If the record were an outer frame's, this one's return address would lie on the way. */
	if (has_callees_frame(u, frame, found) ||
	    (may_keep_frame_pointer(u, frame) &&
	     lbr_cs_holds_no_return(u, frame->sp, caller->slot - 8, FRAME_WORDS)))
		return LBR_CS_PLAUSIBLE;
	return LBR_CS_NONE;
}
