// SPDX-License-Identifier: GPL-2.0
/* Follow the code from the frame's address to where its function returns. */
#include <linux/minmax.h>

#include "unwind/code/methods.h"
#include "unwind/frame/evidence.h"
#include "unwind/frame/learned.h"
#include "unwind/frame/runtime.h"
#include "unwind/frame/scan.h"
#include "unwind/table/method.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/idioms.h"

#define FIRST_STEPS	12
#define NEAR_STEPS	48
#define FAR_STEPS	400
#define HELPER_SIZE	256
#define LARGEST_FRAME	(1024 << 10)
#define FUNCTION_REACH	(64 << 10)

/* Realigned frames are based on r10 for a while, and probed ones on r11. */
#define FRAME_BASES	(BIT(LBR_CS_SP) | BIT(LBR_CS_BP) | BIT(LBR_CS_BX) | BIT(LBR_CS_R10) | \
			 BIT(LBR_CS_R11))
#define SUSPECT		(LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED)

static bool describe_slot(const struct lbr_cs_machine *machine, struct lbr_cs_value slot,
			  struct lbr_cs_rule *rule)
{
	struct lbr_cs_value source = lbr_cs_source(machine, lbr_cs_value(slot.symbol, 0));

	*rule = lbr_cs_slot_rule(slot.symbol, slot.offset);
	if (slot.symbol < LBR_CS_NR_REGS)
		return true;
	rule->kind = LBR_CS_RULE_INDIRECT;
	rule->base = source.symbol;
	rule->extra = source.offset;
	return (source.symbol == LBR_CS_SP || source.symbol == LBR_CS_BP) &&
	       source.offset == rule->extra;
}

/* The caller's value of @kept is @value. */
static void describe_kept(const struct lbr_cs_machine *machine, struct lbr_cs_value slot,
			  enum lbr_cs_kept kept, struct lbr_cs_value value,
			  struct lbr_cs_rule *rule)
{
	struct lbr_cs_value source = lbr_cs_source(machine, value);

	if (lbr_cs_equal(value, lbr_cs_value(lbr_cs_kept_reg(kept), 0)))
		lbr_cs_rule_save(rule, kept, LBR_CS_UNCHANGED, 0);
	else if (source.symbol == slot.symbol)
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_SLOT, (s64)source.offset - slot.offset);
	else if (source.symbol == LBR_CS_BP)
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_BP, source.offset);
	else if (source.symbol == LBR_CS_SP)
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_SP, source.offset);
	else if (rule->kind == LBR_CS_RULE_CONTEXT && source.symbol == rule->base)
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_BASE, source.offset);
	else
		lbr_cs_rule_save(rule, kept, LBR_CS_NOWHERE, 0);
}

bool lbr_cs_rule_from_path(const struct lbr_cs_flow *flow, struct lbr_cs_value address,
			   struct lbr_cs_rule *rule)
{
	const struct lbr_cs_value *regs = flow->path.state.regs, sp = regs[LBR_CS_SP];
	struct lbr_cs_value slot = lbr_cs_source(&flow->machine, address);
	s64 dropped = ((s64)sp.offset - slot.offset) / 8 - 1;
	int kept;

	if (address.symbol < LBR_CS_NR_REGS && !address.offset) {
		slot = lbr_cs_value(LBR_CS_SP, -8);
		*rule = lbr_cs_slot_rule(address.symbol, -8);
		rule->kind = LBR_CS_RULE_REGISTER;
	} else if (!describe_slot(&flow->machine, slot, rule)) {
		return false;
	} else if (sp.symbol == slot.symbol && dropped >= 0 && dropped == (s8)dropped) {
		rule->dropped = dropped;
	}
	if (sp.symbol != slot.symbol && sp.symbol < LBR_CS_NR_REGS && !sp.offset)
		rule->sp_from = sp.symbol;
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++)
		describe_kept(&flow->machine, slot, kept, regs[lbr_cs_kept_reg(kept)], rule);
	return true;
}

bool lbr_cs_rule_from_record(struct lbr_cs_flow *flow, struct lbr_cs_rule *rule)
{
	struct lbr_cs_machine *machine = &flow->machine;
	const struct lbr_cs_state *state = &flow->path.state;
	struct lbr_cs_value bp = state->regs[LBR_CS_BP], slot;

	slot = lbr_cs_source(machine, lbr_cs_load(machine, state, lbr_cs_plus(bp, 8)));
	if (!describe_slot(machine, slot, rule))
		return false;
	describe_kept(machine, slot, LBR_CS_KEPT_BP, lbr_cs_load(machine, state, bp), rule);
	lbr_cs_rule_save(rule, LBR_CS_KEPT_BX, LBR_CS_NOWHERE, 0);
	return true;
}

/* What a path counts for that need not be the one that runs. */
static u16 as_epilogue(const struct lbr_cs_path *path, const struct lbr_cs_rule *rule)
{
	/* rbp agrees with any rule that is based on it. Code that keeps it may ignore alignment. */
	if (rule->base == LBR_CS_BP && (path->history & LBR_CS_PATH_STRAYED))
		return 0;
	if ((path->history & SUSPECT) || !(BIT(rule->base) & FRAME_BASES))
		return LBR_CS_EPILOGUE;
	if ((path->history & LBR_CS_PATH_UNBALANCED) && rule->base == LBR_CS_SP)
		return 0;
	/* A path that ran into the next function finds the slot 8 bytes out of line. */
	if (rule->kind == LBR_CS_RULE_SLOT && rule->base == path->call_sp.symbol &&
	    (rule->offset <= path->call_sp.offset ||
	     ((rule->offset ^ path->call_sp.offset) & 15) != 8))
		return LBR_CS_EPILOGUE;
	return LBR_CS_EPILOGUE | LBR_CS_ABI;
}

/**
 * struct search - for the way out of one frame's function
 * @u: the unwinder
 * @frame: the frame
 * @flow: the paths from its address
 * @is_hand_written: no C compiler has made the code, so it may juggle its return address
 * @has_moved_return: a path has ended in a ret whose address was not in the slot
 * @innermost: of the steps that paths without a call have proved; its @slot is 0 until then
 */
struct search {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	struct lbr_cs_flow *flow;
	bool is_hand_written, has_moved_return;
	struct lbr_cs_step innermost;
};

/* With @is_sure, the path ends where the CPU will take the return address. */
static bool propose(struct search *s, struct lbr_cs_rule rule, bool is_sure)
{
	const struct lbr_cs_path *path = &s->flow->path;
	u16 evidence = as_epilogue(path, &rule);
	struct lbr_cs_step step;

	/* No function starts with an epilogue. A label counts only once a later frame does. */
	if (is_sure && path->history == (LBR_CS_PATH_CALLED | LBR_CS_PATH_STRAIGHT) &&
	    !path->calls && rule.base == LBR_CS_SP && rule.offset > 0 &&
	    lbr_cs_try_rule(s->u, s->frame, rule, &step) && step.check == LBR_CS_CHECK_UNCALLED)
		return lbr_cs_submit(s->u, s->frame, &step, LBR_CS_RETURN_PATH | LBR_CS_THIS_STACK);
	/* A stack pointer from another register may belong to another coroutine. */
	if (!is_sure || path->history ||
	    !(lbr_cs_is_detached(&rule) || (BIT(rule.base) & FRAME_BASES)))
		return evidence && !s->innermost.slot &&
		       lbr_cs_propose(s->u, s->frame, rule,
				      s->has_moved_return ? evidence & ~LBR_CS_ABI : evidence);
	if (!s->is_hand_written || lbr_cs_is_detached(&rule))
		return lbr_cs_propose(s->u, s->frame, rule, LBR_CS_RETURN_PATH);

	/* A helper may also have a path that drops its return address and leaves its caller. */
	if (!lbr_cs_try_rule(s->u, s->frame, rule, &step))
		return false;
	if (step.slot == s->frame->sp || rule.dropped < 0)
		return lbr_cs_submit(s->u, s->frame, &step, LBR_CS_RETURN_PATH);
	if (!s->has_moved_return && (!s->innermost.slot || step.slot < s->innermost.slot))
		s->innermost = step;
	lbr_cs_flow_end_path(s->flow);
	return false;
}

static bool propose_address(struct search *s, struct lbr_cs_value address, bool is_sure)
{
	struct lbr_cs_rule rule;

	return lbr_cs_rule_from_path(s->flow, address, &rule) && propose(s, rule, is_sure);
}

static bool may_juggle(const struct search *s)
{
	return s->is_hand_written && !s->flow->path.history;
}

/*
 * A tail call leaves the return address on top. Compilers never push it there, and other
 * code that pushes an address which follows no call is making a call of its own.
 */
static bool as_tail_call(struct search *s)
{
	struct lbr_cs_value top = lbr_cs_top(s->flow, 0), sp = s->flow->path.state.regs[LBR_CS_SP];
	const struct lbr_cs_insn *jump = &s->flow->insn;
	struct lbr_cs_rule rule;
	struct lbr_cs_step step;

	if (!lbr_cs_rule_from_path(s->flow, top, &rule))
		return false;
	if (!lbr_cs_equal(lbr_cs_source(&s->flow->machine, top), sp))
		return may_juggle(s) && lbr_cs_try_rule(s->u, s->frame, rule, &step) &&
		       step.check == LBR_CS_CHECK_PASSED && step.caller.arrival == LBR_CS_CALLED &&
		       propose(s, rule, true);
	/* With no epilogue before it, a jump through a register or a table may be a switch. */
	if (sp.symbol == LBR_CS_SP && sp.offset <= 0 &&
	    (!jump->memory || jump->rm == LBR_CS_BASE_OTHER))
		return lbr_cs_propose(s->u, s->frame, rule, LBR_CS_EPILOGUE);
	return propose(s, rule, false);
}

/* swapcontext() keeps its return address in a structure, and the kept registers too. */
static bool describe_context(const struct lbr_cs_flow *flow, struct lbr_cs_value source,
			     struct lbr_cs_rule *rule)
{
	int kept;

	*rule = lbr_cs_slot_rule(source.symbol, -8);
	rule->kind = LBR_CS_RULE_CONTEXT;
	rule->extra = source.offset;
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++)
		describe_kept(&flow->machine, lbr_cs_value(LBR_CS_SP, -8), kept,
			      flow->path.state.regs[lbr_cs_kept_reg(kept)], rule);
	return source.symbol < LBR_CS_NR_REGS && source.offset == rule->extra;
}

/*
 * A jump is a return only if it goes behind a call that may have come here. A case of a switch
 * may follow a call too, and so may the place where a JIT's function is resumed.
 */
static bool jump_returns(struct search *s, const struct lbr_cs_step *step)
{
	struct lbr_cs_code *code = s->flow->code;
	u64 callee;

	if (step->check != LBR_CS_CHECK_PASSED)
		return false;
	if (!lbr_cs_is_generated(code, s->frame->ip))
		return step->caller.ip - s->frame->ip + FUNCTION_REACH >= 2 * FUNCTION_REACH;
	callee = lbr_cs_callee(code, step->caller.ip);
	return !callee || lbr_cs_is_generated(code, callee);
}

/* A ret or a jump takes an address that has left its slot, as vfork()'s does. */
static bool as_moved_return(struct search *s)
{
	struct lbr_cs_flow *flow = s->flow;
	struct lbr_cs_value source = lbr_cs_source(&flow->machine, flow->target);
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];
	bool returns = flow->insn.op == LBR_CS_OP_RETURN;
	/* A helper may return with more on the stack than before, for its caller. */
	bool builds_frame = returns && sp.offset < 0 && may_juggle(s);
	struct lbr_cs_step step;
	struct lbr_cs_rule rule;

	if (source.symbol == LBR_CS_SP || source.symbol == LBR_CS_BP) {
		if (!(returns || may_juggle(s)) ||
		    !lbr_cs_rule_from_path(flow, flow->target, &rule))
			return false;
		/* A helper may keep the address among its caller's words. */
		if (sp.symbol == source.symbol && sp.offset <= source.offset && !builds_frame) {
			if (!returns || !s->is_hand_written || source.offset - sp.offset >= 8 * 128)
				return false;
			rule.dropped = (sp.offset - source.offset) / 8 - 1;
		}
		/* No function starts by copying a word for its ret, so any call has returned. */
		if (returns && s->is_hand_written && !flow->path.calls &&
		    !(flow->path.history & (SUSPECT | LBR_CS_PATH_GAP)))
			return lbr_cs_try_rule(s->u, s->frame, rule, &step) &&
			       lbr_cs_submit(s->u, s->frame, &step, LBR_CS_RETURN_PATH);
		return propose(s, rule, returns);
	}

	if (flow->path.calls || (sp.symbol == LBR_CS_SP && sp.offset && !builds_frame) ||
	    (!returns && (flow->insn.memory || !may_juggle(s))))
		return false;
	if (flow->target.symbol < LBR_CS_NR_REGS) {
		/* rsp may yet move up over arguments, if the caller has a frame pointer. */
		if (!lbr_cs_rule_from_path(flow, flow->target, &rule) ||
		    (sp.symbol != LBR_CS_SP &&
		     !lbr_cs_equal(flow->path.state.regs[LBR_CS_BP], lbr_cs_value(LBR_CS_BP, 0))))
			return false;
	} else if (sp.symbol != LBR_CS_SP || !describe_context(flow, source, &rule)) {
		return false;
	}

	if (!lbr_cs_try_rule(s->u, s->frame, rule, &step) || (!returns && !jump_returns(s, &step)))
		return false;
	return lbr_cs_submit(s->u, s->frame, &step,
			     LBR_CS_RETURN_PATH | (returns ? 0 : LBR_CS_THIS_STACK));
}

/* The path has come to a place whose rule is @known, which stands for the rest of the way. */
static bool as_known_place(struct search *s, struct lbr_cs_rule known)
{
	struct lbr_cs_flow *flow = s->flow;
	struct lbr_cs_value slot, bp = flow->path.state.regs[LBR_CS_BP];
	struct lbr_cs_rule rule;

	if (known.base >= LBR_CS_NR_REGS || known.kind != LBR_CS_RULE_SLOT || known.dropped ||
	    known.sp_from || known.saved[LBR_CS_KEPT_BP].anchor != LBR_CS_UNCHANGED)
		return false;
	slot = lbr_cs_plus(flow->path.state.regs[known.base], known.offset);
	if (known.bp_words)
		bp = lbr_cs_load(&flow->machine, &flow->path.state,
				 lbr_cs_plus(slot, -8 * known.bp_words));
	if (!describe_slot(&flow->machine, slot, &rule))
		return false;
	describe_kept(&flow->machine, slot, LBR_CS_KEPT_BP, bp, &rule);
	lbr_cs_rule_save(&rule, LBR_CS_KEPT_BX, LBR_CS_NOWHERE, 0);
	return propose(s, rule, false);
}

/* The frame record is about to be made, or rsp is about to be taken from it. */
static bool as_frame_record(struct search *s)
{
	struct lbr_cs_flow *flow = s->flow;
	struct lbr_cs_rule rule;

	if (lbr_cs_sets_frame_pointer(flow->code, &flow->insn, flow->path.ip))
		return !flow->path.history && propose_address(s, lbr_cs_top(flow, 8), true);
	/* In a C compiler's realigned frame, only a copy of the return address lies there. */
	return lbr_cs_takes_sp_from_record(flow->code, &flow->insn, flow->path.ip) &&
	       lbr_cs_is_generated(flow->code, flow->path.ip) &&
	       lbr_cs_rule_from_record(flow, &rule) && propose(s, rule, false);
}

static bool read_event(struct search *s)
{
	struct lbr_cs_flow *flow = s->flow;
	struct lbr_cs_learning known;

	if (flow->event != LBR_CS_AT_CALL && flow->event != LBR_CS_AT_RETURN &&
	    lbr_cs_runtime_ends_path(s->u, s->frame, flow))
		return true;
	switch (flow->event) {
	case LBR_CS_AT_RETURN:
		return propose_address(s, flow->target, true);
	case LBR_CS_AT_JUMP:
		if (as_moved_return(s))
			return true;
		/* A retpoline's ret takes the word that its own call has pushed. */
		if (flow->insn.op != LBR_CS_OP_RETURN || !s->is_hand_written || flow->path.calls ||
		    flow->path.state.regs[LBR_CS_SP].offset == 8)
			return as_tail_call(s);
		s->has_moved_return |= !(flow->path.history & (SUSPECT | LBR_CS_PATH_GAP));
		s->innermost.slot = 0;
		return false;
	case LBR_CS_AT_CALL:
		return flow->path.ip != s->frame->ip &&
		       lbr_cs_recall(s->u, flow->path.ip, LBR_CS_CALLED, &known) &&
		       as_known_place(s, known.rule);
	case LBR_CS_AT_FRAME_CHANGE:
		return as_frame_record(s);
	default:
		return false;
	}
}

/*
 * Whether the code keeps its locals below rbp, which points at a record that leads on. A
 * helper that shares its caller's rbp does too, but has its return address near the top.
 */
static bool as_locals(const struct search *s)
{
	const struct lbr_cs_frame *frame = s->frame;
	struct lbr_cs_unwinder *u = s->u;
	u64 bp, next;

	return s->flow->lowest_local && !s->has_moved_return &&
	       lbr_cs_register(u, frame, LBR_CS_BP, &bp) &&
	       bp + s->flow->lowest_local >= frame->sp &&
	       lbr_cs_read_stack(u->code.memory, bp, &next) && next - bp - 1 < LARGEST_FRAME &&
	       (!s->is_hand_written ||
		lbr_cs_holds_no_return(u, frame->sp, min(frame->sp + 16, bp), 2)) &&
	       lbr_cs_propose(u, frame, lbr_cs_frame_record_rule(), LBR_CS_EPILOGUE);
}

/* The register that the instruction at @address pops into, or -1. */
static int popped_register(struct lbr_cs_code *code, u64 address)
{
	struct lbr_cs_insn insn;

	if (!lbr_cs_fetch(code, address, &insn) || insn.op != LBR_CS_OP_POP || insn.memory)
		return -1;
	return insn.rm;
}

/*
 * A helper that starts by popping its return address may take long to come back to it. The
 * call shows it: the word on top follows one to this address, or a register one to that pop.
 */
static bool propose_popped_return(struct search *s)
{
	const struct lbr_cs_frame *frame = s->frame;
	struct lbr_cs_rule rule = lbr_cs_slot_rule(LBR_CS_SP, 0);
	struct lbr_cs_code *code = &s->u->code;
	u64 top;
	int reg;

	/* Here and below, a call to the next instruction makes no frame. */
	if (lbr_cs_read_stack(code->memory, frame->sp, &top) && top != frame->ip &&
	    lbr_cs_callee(code, top) == frame->ip && popped_register(code, frame->ip) >= 0)
		return lbr_cs_propose(s->u, frame, rule, LBR_CS_ENTRY_PATH);
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++) {
		u64 callee;

		if (frame->regs[reg] - frame->ip + FUNCTION_REACH >= 2 * FUNCTION_REACH)
			continue;
		callee = lbr_cs_callee(code, frame->regs[reg]);
		if (callee == frame->regs[reg] || frame->ip - callee - 1 >= HELPER_SIZE ||
		    popped_register(code, callee) != reg)
			continue;
		s->has_moved_return = true;
		rule = lbr_cs_slot_rule(reg, -8);
		rule.kind = LBR_CS_RULE_REGISTER;
		return lbr_cs_propose(s->u, frame, rule, LBR_CS_EPILOGUE | LBR_CS_THIS_STACK);
	}
	return false;
}

static bool read_events(struct search *s, unsigned int max_steps)
{
	while (lbr_cs_flow_next(s->flow, s->innermost.slot ? NEAR_STEPS : max_steps) <
	       LBR_CS_FLOW_PAUSED)
		if (read_event(s))
			return true;
	return false;
}

static bool follow(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   unsigned int max_steps)
{
	struct search s = { u, frame, &u->flow, lbr_cs_is_hand_written(u, lbr_cs_place(frame)) };
	bool after_call = frame->arrival == LBR_CS_CALLED;

	lbr_cs_flow_seek_exit(s.flow, &u->code, frame->ip, after_call);
	if (s.is_hand_written && max_steps == NEAR_STEPS) {
		s.flow->machine.follows_copies = true;
		s.flow->order = LBR_CS_STRAIGHT_FIRST;
	} else if (s.is_hand_written) {
		s.flow->order = LBR_CS_STUBS_FIRST;
	}
	if (s.is_hand_written && lbr_cs_is_interrupted(frame) && propose_popped_return(&s))
		return true;
	/* A compiler's function that makes a call has no helpers, so its locals tell at once. */
	if (after_call && !s.is_hand_written && (read_events(&s, FIRST_STEPS) || as_locals(&s)))
		return true;
	if (read_events(&s, max_steps))
		return true;
	if (!s.innermost.slot)
		return as_locals(&s);
	return lbr_cs_submit(u, frame, &s.innermost, LBR_CS_RETURN_PATH);
}

bool lbr_cs_by_near_return(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return follow(u, frame, NEAR_STEPS);
}

bool lbr_cs_by_return(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return follow(u, frame, FAR_STEPS);
}
