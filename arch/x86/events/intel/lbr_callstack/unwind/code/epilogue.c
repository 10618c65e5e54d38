// SPDX-License-Identifier: GPL-2.0
/* Follow the code from the frame's address to where its function returns. */
#include "unwind/code/exits.h"
#include "unwind/code/methods.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/idioms.h"

#define NEAR_STEPS	48
#define MEDIUM_STEPS	250
#define FAR_STEPS	700
#define FUNCTION_REACH	(64 << 10)
#define RAISE_SIZE	1024	/* of _Unwind_RaiseException() and its like */

/* Such as an interpreter's to the next bytecode, or a throw. A caller's page may be absent. */
static bool is_no_tail_call(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			    const struct lbr_cs_candidate *found)
{
	return u->to_epilogue.insn.op == LBR_CS_OP_JUMP_INDIRECT &&
	       (found->check == LBR_CS_CHECK_UNCALLED || lbr_cs_is_generated(&u->code, frame->ip));
}

/*
 * V8's interpreter calls a bytecode's handler, which jumps to the next one in the same way:
 *
 *	mov (%r15,%r10,8), %rcx; call *%rcx		jmp *%rcx
 */
static bool is_threaded_code(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *caller)
{
	const struct lbr_cs_insn *jump = &u->to_epilogue.insn;
	u8 call[6];

	return jump->op == LBR_CS_OP_JUMP_INDIRECT && !jump->memory &&
	       !(u->to_epilogue.path.history & LBR_CS_PATH_GAP) &&
	       lbr_cs_read(u->code.memory, caller->ip - sizeof(call), call, sizeof(call)) &&
	       call[1] == 0x8b && call[2] == (jump->rm << 3 | 4) && call[3] >= 0xc0 &&
	       call[4] == 0xff && call[5] == (0xd0 | jump->rm);
}

static bool is_likely(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      const struct lbr_cs_reading *reading, const struct lbr_cs_frame *caller)
{
	if (frame->callee_never_returns && !frame->interrupted)
		return false;
	/* Go and JIT compilers ignore alignment, but keep frame pointers. */
	if (reading->rule.base == LBR_CS_BP && reading->rule.offset == 8 &&
	    !(u->to_epilogue.path.history & LBR_CS_PATH_STRAYED))
		return true;
	if (reading->confidence == LBR_CS_PLAUSIBLE)
		return lbr_cs_is_aligned_slot(caller->slot) || is_threaded_code(u, caller) ||
		       (!u->to_epilogue.path.history && !u->to_epilogue.insn.memory &&
			lbr_cs_is_in_gap(&u->code, frame->ip));
	return reading->confidence >= LBR_CS_LIKELY;
}

/* For a call to a routine without a frame, Go points rbp at a record below rsp. */
static bool rbp_leads_to(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 slot)
{
	u64 bp;

	return lbr_cs_register(u, frame, LBR_CS_BP, &bp) &&
	       (bp != frame->sp - 16 || lbr_cs_read_stack(u->code.memory, bp, &bp)) &&
	       bp + 8 == slot;
}

/* Whether the ring, rbp or the function's start puts the slot in the same place. */
static bool passes_cross_check(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			       const struct lbr_cs_candidate *found, bool likely)
{
	if (lbr_cs_hints_confirm(u, &found->caller) ||
	    (found->rule.base == LBR_CS_SP && rbp_leads_to(u, frame, found->caller.slot)))
		return true;
	return found->check == LBR_CS_CHECK_PASSED &&
	       lbr_cs_callee_agrees(u, frame, &found->caller,
				    likely ? LBR_CS_PROLOGUE_STEPS : LBR_CS_PATH_STEPS);
}

/* After a tail call that is right. But a path past a call may also have found a stale word. */
static bool is_far_from_callee(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			       const struct lbr_cs_candidate *found)
{
	u64 callee;

	if (found->rule.base != LBR_CS_SP || !(u->to_epilogue.path.history & LBR_CS_PATH_CALLED) ||
	    u->to_epilogue.steps <= NEAR_STEPS || lbr_cs_is_generated(&u->code, frame->ip))
		return false;
	callee = lbr_cs_callee(&u->code, found->caller.ip);
	return callee && frame->ip - lbr_cs_skip_stubs(&u->code, callee) > FUNCTION_REACH;
}

/* A runtime's helper may leave for good, as if it had never been called. Until then it was. */
static bool drops_return_address(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				 const struct lbr_cs_rule *rule)
{
	u64 top;

	return frame->caught && rule->base == LBR_CS_SP && rule->offset == 8 &&
	       u->to_epilogue.event != LBR_CS_AT_RETURN &&
	       lbr_cs_is_runtimes_code(&u->code, frame->ip) &&
	       !lbr_cs_holds_no_return(u, frame->sp, frame->sp + 8, 1) &&
	       lbr_cs_read_stack(u->code.memory, frame->sp, &top) &&
	       !lbr_cs_is_speculation_trap(&u->code, top);
}

/* A switch jumps through a register too, and its case may lie behind a call. */
static bool may_be_switch(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 target)
{
	return target - frame->ip + FUNCTION_REACH < 2 * FUNCTION_REACH &&
	       !lbr_cs_is_generated(&u->code, frame->ip);
}

static enum lbr_cs_confidence judge(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				    const struct lbr_cs_reading *reading,
				    struct lbr_cs_candidate *found)
{
	bool passed = lbr_cs_apply_rule(u, frame, &reading->rule, found), likely;

	if (reading->confidence == LBR_CS_CERTAIN)
		return LBR_CS_CERTAIN;
	/* A ret goes there, whatever it is. Other code may have any use for the register. */
	if (lbr_cs_is_detached(&reading->rule) && lbr_cs_is_code(found))
		return u->to_epilogue.insn.op == LBR_CS_OP_RETURN ||
		       (passed && !may_be_switch(u, frame, found->caller.ip)) ?
		       LBR_CS_CERTAIN : LBR_CS_NONE;
	if (!lbr_cs_may_be_code(found) || lbr_cs_hints_object(u, frame, &found->caller) ||
	    drops_return_address(u, frame, &found->rule))
		return LBR_CS_NONE;

	likely = is_likely(u, frame, reading, &found->caller);
	if (passes_cross_check(u, frame, found, likely))
		return LBR_CS_CERTAIN;
	if (!likely)
		return LBR_CS_NONE;
	if (passed && !lbr_cs_hints_disagree(u, &found->caller) &&
	    !is_far_from_callee(u, frame, found))
		return LBR_CS_LIKELY;
	if (!passed && (reading->rule.kind != LBR_CS_RULE_SLOT || is_no_tail_call(u, frame, found)))
		return LBR_CS_NONE;
	return LBR_CS_PLAUSIBLE;
}

/*
 * While libgcc overwrites its frame, the saved registers are in doubt. The
 * return address is still the true one if it follows a call to this function.
 */
bool lbr_cs_hop_if_intact(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_candidate *found)
{
	struct lbr_cs_rule rule = lbr_cs_frame_record_rule;
	u64 callee = 0;

	rule.saved[LBR_CS_KEPT_BP] = LBR_CS_SAVED_LOST;
	if (lbr_cs_apply_rule(u, frame, &rule, found))
		callee = lbr_cs_callee(&u->code, found->caller.ip);
	found->rule = (struct lbr_cs_rule){ .kind = LBR_CS_RULE_OVERWRITTEN };
	if (!callee || frame->ip - lbr_cs_skip_stubs(&u->code, callee) >= RAISE_SIZE)
		found->check = LBR_CS_CHECK_BAD_STACK;
	return found->check == LBR_CS_CHECK_PASSED;
}

static enum lbr_cs_confidence follow(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				     struct lbr_cs_candidate *found, unsigned int max_steps)
{
	struct lbr_cs_reading readings[LBR_CS_MAX_READINGS];
	struct lbr_cs_rule plausible = {};
	enum lbr_cs_confidence confidence;
	unsigned int i, count;

	while (lbr_cs_flow_next(&u->to_epilogue, max_steps) < LBR_CS_FLOW_PAUSED) {
		if (lbr_cs_enters_handler(&u->to_epilogue)) {
			lbr_cs_hop_if_intact(u, frame, found);
			return LBR_CS_CERTAIN;
		}
		count = lbr_cs_exit_rules(&u->to_epilogue, readings);
		for (i = 0; i < count; i++) {
			confidence = judge(u, frame, &readings[i], found);
			u->saw_return |= readings[i].confidence >= LBR_CS_LIKELY ||
					 confidence >= LBR_CS_LIKELY;
			if (confidence >= LBR_CS_LIKELY)
				return confidence;
			if (confidence == LBR_CS_PLAUSIBLE && plausible.kind == LBR_CS_RULE_NONE)
				plausible = readings[i].rule;
		}
	}
	if (plausible.kind == LBR_CS_RULE_NONE)
		return LBR_CS_NONE;
	lbr_cs_apply_rule(u, frame, &plausible, found);
	return LBR_CS_PLAUSIBLE;
}

/* Whether the path has probably run past a call that never returns. */
static bool is_lost(const struct lbr_cs_flow *flow)
{
	return flow->event == LBR_CS_FLOW_OVER ||
	       (flow->path.history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED));
}

bool lbr_cs_found_no_way_out(const struct lbr_cs_unwinder *u)
{
	return !u->saw_return && is_lost(&u->to_epilogue);
}

enum lbr_cs_confidence lbr_cs_by_near_epilogue(struct lbr_cs_unwinder *u,
					       const struct lbr_cs_frame *frame,
					       struct lbr_cs_candidate *found)
{
	u->saw_return = false;
	lbr_cs_flow_seek_exit(&u->to_epilogue, &u->code, frame->ip, !frame->interrupted);
	return follow(u, frame, found, NEAR_STEPS);
}

enum lbr_cs_confidence lbr_cs_by_epilogue(struct lbr_cs_unwinder *u,
					  const struct lbr_cs_frame *frame,
					  struct lbr_cs_candidate *found)
{
	return is_lost(&u->to_epilogue) ? LBR_CS_NONE : follow(u, frame, found, MEDIUM_STEPS);
}

enum lbr_cs_confidence lbr_cs_by_far_epilogue(struct lbr_cs_unwinder *u,
					      const struct lbr_cs_frame *frame,
					      struct lbr_cs_candidate *found)
{
	return follow(u, frame, found, FAR_STEPS);
}
