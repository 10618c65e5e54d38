// SPDX-License-Identifier: GPL-2.0
/* V8 11.3, as in Node.js 20. */
#include "unwind/code/methods.h"
#include "unwind/runtimes/runtimes.h"

/* Baseline code has its frame built by its first call: mov $size, %ebx; movabs; call *n(%r13) */
static bool is_first_call(struct lbr_cs_code *code, u64 movabs)
{
	return lbr_cs_matches(code, movabs, "\x49\xbc") &&
	       lbr_cs_matches(code, movabs + 10, "\x41\xff\x95");
}

static bool may_be_unbuilt(struct lbr_cs_code *code, const struct lbr_cs_frame *frame)
{
	u64 ip = frame->ip;

	if (!lbr_cs_is_interrupted(frame))
		return is_first_call(code, ip - 17);
	return is_first_call(code, ip - 10) || is_first_call(code, ip) ||
	       (lbr_cs_matches(code, ip, "\xbb") && is_first_call(code, ip + 5));
}

/* A sample before that call or early in it finds the sampled rbp still the next frame's. */
static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	const u16 evidence = LBR_CS_PATTERN | LBR_CS_THIS_STACK;
	u64 bp = u->sample->regs[LBR_CS_BP], top;
	struct lbr_cs_frame sampled = *frame;
	struct lbr_cs_step step;

	if (!may_be_unbuilt(&u->code, frame) || !lbr_cs_is_generated(&u->code, frame->ip))
		return false;
	/* The callee's rule counts rbp as lost, since it returns with another. */
	sampled.saved[LBR_CS_KEPT_BP] = 0;
	if (frame->regs == u->sample->regs && u->depth <= 2 && bp > frame->sp &&
	    lbr_cs_read_stack(u->code.memory, frame->sp, &top) &&
	    lbr_cs_try_rule(u, &sampled, lbr_cs_slot_rule(LBR_CS_SP, top == bp ? 8 : 0), &step) &&
	    step.check == LBR_CS_CHECK_PASSED)
		return lbr_cs_submit(u, frame, &step, evidence);
	return !lbr_cs_is_interrupted(frame) &&
	       lbr_cs_propose(u, frame, lbr_cs_frame_record_rule(), evidence);
}

/*
 * The interpreter calls a bytecode's handler, which jumps to the next one in the same way:
 *
 *	mov (%r15,%r10,8), %rcx; call *%rcx		jmp *%rcx
 */
static bool ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      struct lbr_cs_flow *flow)
{
	const struct lbr_cs_insn *jump = &flow->insn;
	struct lbr_cs_rule rule;
	struct lbr_cs_step step;
	u8 call[6];

	if (jump->op != LBR_CS_OP_JUMP_INDIRECT || jump->memory || jump->rm != LBR_CS_CX ||
	    (flow->path.history & LBR_CS_PATH_GAP) ||
	    !lbr_cs_rule_from_path(flow, lbr_cs_top(flow, 0), &rule) ||
	    !lbr_cs_try_rule(u, frame, rule, &step) ||
	    !lbr_cs_read(u->code.memory, step.caller.ip - sizeof(call), call, sizeof(call)))
		return false;
	return call[1] == 0x8b && call[2] == 0x0c && call[3] >= 0xc0 && call[4] == 0xff &&
	       call[5] == 0xd1 && lbr_cs_submit(u, frame, &step, LBR_CS_PATTERN);
}

const struct lbr_cs_runtime lbr_cs_v8 = {
	.propose = propose,
	.ends_path = ends_path,
};
