// SPDX-License-Identifier: GPL-2.0
/* Frames of interpreters, which call by a push and a jump, and move return addresses. */
#include "unwind/frame/check.h"
#include "unwind/methods.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/stubs.h"

#define MAX_EXTENSION	4096
#define MAX_STUB_SIZE	4096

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
	    !(lbr_cs_is_landing(&u->code, frame->ip) || prepares_call(u, frame) ||
	      lbr_cs_is_return_barrier(&u->code, frame->ip)))
		return LBR_CS_NONE;
	lbr_cs_apply_rule(u, frame, &lbr_cs_frame_record_rule, found);
	return LBR_CS_CERTAIN;
}

/*
 * V8's baseline code has its frame built by its first call:
 *
 *	mov $size, %ebx; movabs $bytecode, %r12; call *n(%r13)
 */
static bool is_first_call(struct lbr_cs_code *code, u64 movabs)
{
	return lbr_cs_matches(code, movabs, "\x49\xbc") &&
	       lbr_cs_matches(code, movabs + 10, "\x41\xff\x95");
}

static bool may_be_unbuilt(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_code *code = &u->code;
	u64 ip = frame->ip;

	if (u->depth != (frame->interrupted ? 1 : 2) || !lbr_cs_is_generated(code, ip))
		return false;
	if (!frame->interrupted)
		return is_first_call(code, ip - 17);
	return is_first_call(code, ip - 10) || is_first_call(code, ip) ||
	       (lbr_cs_matches(code, ip, "\xbb") && is_first_call(code, ip + 5));
}

/* A sample before that call or early in it finds the sampled rbp still the next frame's. */
enum lbr_cs_confidence lbr_cs_by_unbuilt_frame(struct lbr_cs_unwinder *u,
					       const struct lbr_cs_frame *frame,
					       struct lbr_cs_candidate *found)
{
	struct lbr_cs_rule rule = { .kind = LBR_CS_RULE_SLOT, .base = LBR_CS_SP };
	u64 bp = u->sample->regs[LBR_CS_BP], top;

	if (!may_be_unbuilt(u, frame) || bp <= frame->sp ||
	    !lbr_cs_read_stack(u->code.memory, frame->sp, &top))
		return LBR_CS_NONE;
	/* The callee has just pushed it. */
	if (top == bp)
		rule.offset = 8;
	if (!lbr_cs_apply_rule(u, frame, &rule, found))
		return LBR_CS_NONE;
	/* The callee's rule counts rbp as lost, since it returns with another. */
	lbr_cs_set_register(&found->caller, LBR_CS_BP, bp, true, false);
	return LBR_CS_LIKELY;
}

/* In any other frame, the first word may be a stale pointer into the stack. */
static bool read_saved_sp(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  const struct lbr_cs_candidate *found, u64 *sp)
{
	const struct lbr_cs_frame *caller = &found->caller;
	u64 first_word = caller->slot - 16, callee;

	if (found->rule.base != LBR_CS_BP || found->rule.fixed_size || caller->planted ||
	    first_word < frame->sp || !lbr_cs_read_stack(u->code.memory, first_word, sp) ||
	    *sp - caller->sp > MAX_EXTENSION || *sp % 16 ||
	    !lbr_cs_is_generated(&u->code, frame->ip) || !lbr_cs_is_generated(&u->code, caller->ip))
		return false;
	/* Nothing was moved if the call came straight here, or went to a "push %rbp". */
	callee = lbr_cs_callee(&u->code, caller->ip);
	return !callee ||
	       (frame->ip - callee > MAX_STUB_SIZE && !lbr_cs_matches(&u->code, callee, "\x55"));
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
	u64 sp;

	if ((found->rule.sp_from ? lbr_cs_register(u, frame, found->rule.sp_from, &sp) :
				   read_saved_sp(u, frame, found, &sp)) &&
	    sp - caller->sp <= MAX_EXTENSION && !(sp % 8))
		caller->sp = sp;
}
