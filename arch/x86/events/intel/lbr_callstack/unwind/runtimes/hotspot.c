// SPDX-License-Identifier: GPL-2.0
/* HotSpot, as in OpenJDK 21. Its interpreter calls by a push and a jump. */
#include "unwind/code/methods.h"
#include "unwind/frame/scan.h"
#include "unwind/runtimes/runtimes.h"
#include "unwind/x86/idioms.h"

/* Words of an interpreted frame, in bytes below its rbp. */
#define SENDER_SP	8	/* its caller's rsp */
#define LAST_SP		16	/* its own during a call, and otherwise 0 */
#define LOCALS		56
#define INITIAL_SP	72	/* its rsp with an empty expression stack */

#define MONITORS_SIZE	128
#define MAX_LOCALS	128
#define PROLOGUE_SIZE	192

/*
 * Where the interpreter goes on after a call. It takes its stack pointer back from its frame:
 *
 *	mov -16(%rbp), %rsp
 *	mov -16(%rbp), %rcx; lea (%rbp,%rcx,8), %rsp
 */
static bool is_return_entry(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\x48\x8b\x65\xf0") ||
	       lbr_cs_matches(code, address, "\x48\x8b\x4d\xf0\x48\x8d\x64\xcd\x00");
}

/* What stands for a virtual thread's outer frames: mov n(%r15), %rsp; push %rax */
static bool is_return_barrier(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\x49\x8b\xa7") &&
	       lbr_cs_matches(code, address + 7, "\x50");
}

static bool is_pushed_return(struct lbr_cs_code *code, u64 address)
{
	return (is_return_entry(code, address) || is_return_barrier(code, address)) &&
	       lbr_cs_is_generated(code, address);
}

/* Whether the word at @place points @low to @high bytes from @bp, or counts that in words. */
static bool points_at(struct lbr_cs_unwinder *u, u64 place, u64 bp, s64 low, s64 high)
{
	u64 word;

	return lbr_cs_read_stack(u->code.memory, place, &word) && word &&
	       (word - bp - low <= high - low || 8 * word - low <= high - low);
}

/* An interpreted frame points at its own last word or monitor, and at its locals above it. */
static bool is_interpreted(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 bp)
{
	return bp - INITIAL_SP >= frame->sp &&
	       points_at(u, bp - INITIAL_SP, bp, -INITIAL_SP - MONITORS_SIZE, -INITIAL_SP) &&
	       points_at(u, bp - LOCALS, bp, 8, LBR_CS_MAX_SLOT_MOVE);
}

/* rbp points at an interpreted frame, whose last rsp is set only while it calls a method. */
static bool propose_interpreted(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 bp)
{
	struct lbr_cs_rule rule = lbr_cs_frame_record_rule();
	bool is_interrupted = lbr_cs_is_interrupted(frame);
	struct lbr_cs_insn insn;
	u64 top, last_sp;

	if (!lbr_cs_read_stack(u->code.memory, bp - LAST_SP, &last_sp) ||
	    !lbr_cs_read_stack(u->code.memory, frame->sp, &top))
		return false;
	/* The return entry is pushed well before the jump that makes the call: jmp *n(%rbx) */
	if (is_interrupted && is_return_entry(&u->code, top))
		return (!last_sp || (lbr_cs_fetch(&u->code, frame->ip, &insn) &&
				     insn.op == LBR_CS_OP_JUMP_INDIRECT && insn.memory)) &&
		       lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
	if (!lbr_cs_holds_no_return(u, frame->sp, bp - INITIAL_SP, MAX_LOCALS))
		return false;
	if (!last_sp)
		return lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);

	/* The callee pops the return entry into rax, to make room for its locals. */
	rule = lbr_cs_slot_rule(LBR_CS_AX, -8);
	rule.kind = LBR_CS_RULE_REGISTER;
	return is_interrupted && is_return_entry(&u->code, frame->regs[LBR_CS_AX]) &&
	       lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN | LBR_CS_THIS_STACK);
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 bp;

	if (!lbr_cs_is_generated(&u->code, frame->ip))
		return false;
	if (frame->arrival != LBR_CS_CALLED && is_pushed_return(&u->code, frame->ip))
		return lbr_cs_propose(u, frame, lbr_cs_frame_record_rule(), LBR_CS_PATTERN);
	return lbr_cs_register(u, frame, LBR_CS_BP, &bp) && is_interpreted(u, frame, bp) &&
	       propose_interpreted(u, frame, bp);
}

/*
 * An interpreted method makes room for its locals between its caller's frame and the return
 * address, and saves the caller's rsp as its own frame's first word:
 *
 *	mov %rsp, %r13; pop %rax; ...; push %rax; push %rbp; mov %rsp, %rbp; push %r13
 */
static bool enters_interpreter(struct lbr_cs_flow *flow, struct lbr_cs_rule *rule)
{
	struct lbr_cs_value r13 = flow->path.state.regs[LBR_CS_R13];

	if (flow->path.history ||
	    !lbr_cs_sets_frame_pointer(flow->code, &flow->insn, flow->path.ip) ||
	    !lbr_cs_matches(flow->code, flow->path.ip, "\x41\x55") ||
	    !lbr_cs_rule_from_path(flow, lbr_cs_top(flow, 8), rule))
		return false;
	if (r13.symbol < LBR_CS_NR_REGS && !r13.offset)
		rule->sp_from = r13.symbol;
	return true;
}

/* The stub that thaws a virtual thread loads rsp, and then: sub $16, %rsp; pop %rbp; ret */
static bool enters_thawed_frames(struct lbr_cs_flow *flow, struct lbr_cs_rule *rule)
{
	return flow->insn.op == LBR_CS_OP_MOVE && flow->insn.reg == LBR_CS_SP &&
	       lbr_cs_matches(flow->code, flow->path.ip, "\x48\x83\xec\x10\x5d\xc3") &&
	       lbr_cs_rule_from_record(flow, rule);
}

static bool ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      struct lbr_cs_flow *flow)
{
	struct lbr_cs_rule rule;

	return flow->event == LBR_CS_AT_FRAME_CHANGE &&
	       (enters_interpreter(flow, &rule) || enters_thawed_frames(flow, &rule)) &&
	       lbr_cs_is_generated(&u->code, frame->ip) &&
	       lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
}

/* Until all its words are pushed, only the instructions that begin it show such a frame. */
static bool is_being_built(struct lbr_cs_code *code, const struct lbr_cs_frame *frame, u64 bp)
{
	int distance;

	if (!lbr_cs_is_interrupted(frame) || bp - SENDER_SP - frame->sp >= INITIAL_SP)
		return false;
	*code->budget -= 20 * PROLOGUE_SIZE;
	for (distance = PROLOGUE_SIZE; distance > 0; distance--)
		if (lbr_cs_matches(code, frame->ip - distance, "\x55\x48\x8b\xec\x41\x55"))
			return true;
	return false;
}

/* A compiled caller needs its own rsp back. */
static void amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  struct lbr_cs_step *step)
{
	u64 bp = step->slot - 8, sp;

	if (lbr_cs_is_record_rule(&step->rule) &&
	    lbr_cs_read_stack(u->code.memory, bp - SENDER_SP, &sp) &&
	    sp - step->caller.sp <= LBR_CS_MAX_SLOT_MOVE && !(sp % 8) &&
	    (is_being_built(&u->code, frame, bp) || is_interpreted(u, frame, bp)) &&
	    lbr_cs_is_generated(&u->code, frame->ip)) {
		step->rule.sp_from = LBR_CS_SP_BELOW_RECORD;
		step->caller.sp = sp;
	}
}

const struct lbr_cs_runtime lbr_cs_hotspot = {
	.propose = propose,
	.is_pushed_return = is_pushed_return,
	.ends_path = ends_path,
	.amend = amend,
};
