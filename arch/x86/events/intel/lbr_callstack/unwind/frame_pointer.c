// SPDX-License-Identifier: GPL-2.0
/* Hops without a rule from the code: by rbp, or to the first return address on the stack. */
#include "unwind/code/methods.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/methods.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/link.h"
#include "unwind/x86/stubs.h"

#define EXPECTED_WORDS	1024
#define FRAME_WORDS	512
#define SMALL_FRAME_WORDS 64
#define FUNCTION_REACH	(1 << 20)
#define PROLOGUE_REACH	4096
#define MAX_EXTENSION	4096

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

/* Generated code that has no frame, and whose return no path has found. */
enum lbr_cs_confidence lbr_cs_by_top_of_stack(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	if (!frame->caught || !lbr_cs_is_generated(&u->code, frame->ip) ||
	    !lbr_cs_is_aligned_slot(frame->sp) || lbr_cs_expected_call(u))
		return LBR_CS_NONE;
	return hop_to_slot(u, frame, frame->sp, found);
}

/* In any callee of the function at @start, the stack pointer would be lower. */
static bool has_frame_of(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 start,
			 const struct lbr_cs_frame *caller)
{
	struct lbr_cs_rule prologue;

	return start && frame->ip - start < FUNCTION_REACH &&
	       lbr_cs_read_prologue(u, start, &prologue) &&
	       frame->sp + prologue.offset == caller->slot;
}

static u64 callee_of(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *caller)
{
	return lbr_cs_callee(&u->code, caller->ip) ?:
	       lbr_cs_hints_confirm(u, caller) ? lbr_cs_expected_call(u)->to : 0;
}

/* The quick way through code that keeps frame pointers, if the record is surely this frame's. */
enum lbr_cs_confidence lbr_cs_by_frame_record(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	const struct lbr_cs_frame *caller = &found->caller;

	if (frame->interrupted || !lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found) ||
	    lbr_cs_hints_object(u, frame, caller))
		return LBR_CS_NONE;
	if (has_frame_of(u, frame, callee_of(u, caller), caller) ||
	    lbr_cs_follows_linked_call(&u->code, frame->ip) ||
	    (lbr_cs_is_generated(&u->code, frame->ip) &&
	     lbr_cs_holds_no_return(u, frame->sp, caller->slot - 8, SMALL_FRAME_WORDS)) ||
	    has_frame_of(u, frame, lbr_cs_find_fixed_prologue(u, frame->ip, PROLOGUE_REACH), caller))
		return LBR_CS_LIKELY;
	return LBR_CS_NONE;
}

enum lbr_cs_confidence lbr_cs_by_frame_pointer(struct lbr_cs_unwinder *u,
					       const struct lbr_cs_frame *frame,
					       struct lbr_cs_candidate *found)
{
	const struct lbr_cs_frame *caller = &found->caller;

	lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found);
	if (!lbr_cs_may_be_code(found) || lbr_cs_hints_object(u, frame, caller))
		return LBR_CS_NONE;
	/* If the record were an outer frame's, this one's return address would lie on the way. */
	if (has_frame_of(u, frame, callee_of(u, caller), caller) ||
	    lbr_cs_holds_no_return(u, frame->sp, caller->slot - 8, FRAME_WORDS))
		return LBR_CS_PLAUSIBLE;
	return LBR_CS_NONE;
}

/* The landing is pushed well before the jump that makes the call: jmp *n(%rbx) */
static bool prepares_call(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_insn insn;
	u64 top;

	return frame->caught && lbr_cs_is_generated(&u->code, frame->ip) &&
	       lbr_cs_read_stack(u->code.memory, frame->sp, &top) &&
	       lbr_cs_is_landing(&u->code, top) &&
	       (!lbr_cs_landing_is_live(u, frame) ||
		(lbr_cs_fetch(&u->code, frame->ip, &insn) && insn.op == LBR_CS_OP_JUMP_INDIRECT &&
		 insn.memory));
}

/* Code that takes rsp from a frame at rbp has that frame, and so has code that leads there. */
enum lbr_cs_confidence lbr_cs_by_landing(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_frame *frame,
					 struct lbr_cs_candidate *found)
{
	if (!(frame->planted || frame->interrupted) ||
	    !(lbr_cs_is_landing(&u->code, frame->ip) || prepares_call(u, frame)))
		return LBR_CS_NONE;
	lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found);
	return LBR_CS_CERTAIN;
}

/*
 * An interpreter may make room between its caller's frame and the return address.
 * It then saves the caller's rsp as its own frame's first word, as HotSpot's does:
 *
 *	mov %rsp, %r13; pop %rax; ...; push %rax; push %rbp; mov %rsp, %rbp; push %r13
 */
void lbr_cs_restore_moved_sp(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			     struct lbr_cs_candidate *found)
{
	struct lbr_cs_frame *caller = &found->caller;
	u64 first_word = caller->slot - 16, sp, callee;

	if (found->rule.base != LBR_CS_BP || found->rule.fixed_size || caller->planted ||
	    first_word < frame->sp || !lbr_cs_read_stack(u->code.memory, first_word, &sp) ||
	    sp - caller->sp > MAX_EXTENSION || sp % 16 || !lbr_cs_is_generated(&u->code, frame->ip) ||
	    !lbr_cs_is_generated(&u->code, caller->ip))
		return;
	/* A callee that starts with "push %rbp" has moved nothing. */
	callee = lbr_cs_callee(&u->code, caller->ip);
	if (!callee || !lbr_cs_matches(&u->code, callee, "\x55"))
		caller->sp = sp;
}
