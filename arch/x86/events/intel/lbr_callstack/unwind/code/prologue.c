// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"

#define ARGUMENT_INSNS	4
#define LEAD_IN_STEPS	8	/* before the first push */
#define QUIET_STEPS	12	/* after the last */
#define MAX_PUSH_STEPS	32
#define DISPATCHER_STEPS 80
/* Further in, an address is not worth a search unless the prologue fits. */
#define NEAR_START	256

/* The store of the current path whose value is based on an initial register. */
static const struct lbr_cs_store *find_store(const struct lbr_cs_flow *flow, u32 symbol,
					     bool any_offset)
{
	const struct lbr_cs_store *store, *first = NULL;
	u16 i;

	for (i = flow->path.state.last_store; i > LBR_CS_MEMORY_FORGOTTEN; i = store->previous) {
		store = &flow->machine.stores[i];
		if (store->value.symbol == symbol && (any_offset || !store->value.offset))
			first = store;
	}
	return first;
}

static void describe_kept(const struct lbr_cs_flow *flow, enum lbr_cs_kept kept,
			  struct lbr_cs_rule *rule)
{
	const struct lbr_cs_value *regs = flow->path.state.regs;
	enum lbr_cs_reg reg = lbr_cs_kept_reg(kept);
	const struct lbr_cs_store *saved = find_store(flow, reg, false);
	struct lbr_cs_value sp = regs[LBR_CS_SP], bp = regs[LBR_CS_BP];

	/* A saved copy holds for the whole body, unless it was popped again. */
	if (saved && saved->address.symbol == sp.symbol && saved->address.offset < sp.offset)
		saved = NULL;

	if (saved && saved->address.symbol == LBR_CS_SP)
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_SLOT, saved->address.offset);
	else if (saved && saved->address.symbol == bp.symbol)
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_BP,
				 (s64)saved->address.offset - bp.offset);
	else if (lbr_cs_equal(regs[reg], lbr_cs_value(reg, 0)))
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_UNCHANGED, 0);
	else
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_LOST, 0);
}

static bool based_on(const struct lbr_cs_flow *flow, enum lbr_cs_reg reg, struct lbr_cs_rule *rule)
{
	struct lbr_cs_value value = flow->path.state.regs[reg];

	if (value.symbol != LBR_CS_SP)
		return false;
	rule->kind = LBR_CS_RULE_SLOT;
	rule->base = reg;
	rule->offset = -(s64)value.offset;
	return true;
}

/* A realigned frame keeps the old stack pointer in a word of its own. */
static bool based_on_word(const struct lbr_cs_flow *flow, enum lbr_cs_reg reg,
			  struct lbr_cs_rule *rule)
{
	const struct lbr_cs_store *old_sp = find_store(flow, LBR_CS_SP, true);
	struct lbr_cs_value base = flow->path.state.regs[reg];
	s64 distance;

	if (!old_sp || old_sp->address.symbol != base.symbol)
		return false;
	distance = (s64)old_sp->address.offset - base.offset;
	rule->kind = LBR_CS_RULE_INDIRECT;
	rule->base = reg;
	rule->extra = distance;
	rule->offset = -(s64)old_sp->value.offset;
	return distance == rule->extra;
}

/* The rule where @flow stands. At the function's start, the slot was at the stack pointer. */
static bool describe(const struct lbr_cs_flow *flow, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_value *regs = flow->path.state.regs, bp = regs[LBR_CS_BP];
	enum lbr_cs_reg reg;

	*rule = (struct lbr_cs_rule){};
	describe_kept(flow, LBR_CS_KEPT_BP, rule);
	describe_kept(flow, LBR_CS_KEPT_BX, rule);
	/* HotSpot's interpreter pushes r13, which holds its caller's rsp. */
	rule->fixed_size = regs[LBR_CS_SP].symbol == LBR_CS_SP &&
			   !find_store(flow, LBR_CS_R13, false);

	/* A frame pointer survives alloca, and points at the saved one. */
	if (rule->saved[LBR_CS_KEPT_BP] == LBR_CS_SAVED_BY_SLOT &&
	    rule->saved_offset[LBR_CS_KEPT_BP] == bp.offset && based_on(flow, LBR_CS_BP, rule))
		return true;
	/* In a loop that probes the stack, only its end stands still. */
	if (flow->event == LBR_CS_AT_GOAL && regs[LBR_CS_R11].offset < regs[LBR_CS_SP].offset &&
	    based_on(flow, LBR_CS_R11, rule))
		return true;
	if (based_on(flow, LBR_CS_SP, rule) || based_on_word(flow, LBR_CS_BP, rule) ||
	    based_on_word(flow, LBR_CS_SP, rule))
		return true;
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		if (based_on(flow, reg, rule))
			return true;
	return false;
}

/* One function start, being tried on one frame. */
struct attempt {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	const struct lbr_cs_start *start;
	struct lbr_cs_candidate *found;
};

static bool leads_to_caller(const struct attempt *a, const struct lbr_cs_rule *rule)
{
	bool passed = lbr_cs_apply_rule(a->u, a->frame, rule, a->found);

	if (!a->start->call)
		return passed;
	return (passed || a->found->check == LBR_CS_CHECK_ABSENT) &&
	       lbr_cs_returns_to(a->start->call, a->found->caller.ip);
}

/* The bytes of arguments that the code drops right after the frame's call. */
static s32 pushed_arguments(struct lbr_cs_code *code, u64 ip)
{
	struct lbr_cs_insn insn;
	s32 size = 0;
	int i;

	for (i = 0; i < ARGUMENT_INSNS && lbr_cs_fetch(code, ip, &insn); i++) {
		if (insn.op == LBR_CS_OP_ADD && !insn.memory && insn.rm == LBR_CS_SP)
			return insn.imm == (u8)insn.imm ? insn.imm : 0;
		if (insn.op >= LBR_CS_OP_LEAVE)
			break;
		if (insn.op == LBR_CS_OP_POP)
			size += 8;
		ip += insn.length;
	}
	return size & ~15;
}

/* An address of code might rather be a pushed return address. */
static bool may_be_argument(struct lbr_cs_memory *memory, u64 slot)
{
	u64 word;

	return lbr_cs_read_stack(memory, slot, &word) &&
	       !(lbr_cs_page(memory, word) & LBR_CS_PAGE_EXECUTABLE);
}

/* Suppose that the frame where the path stands holds for the whole body. */
static bool prologue_fits(const struct attempt *a)
{
	struct lbr_cs_rule rule;
	s32 arguments;

	if (!describe(&a->u->from_start, &rule))
		return false;
	if (leads_to_caller(a, &rule))
		return true;
	if (rule.base != LBR_CS_SP || rule.kind != LBR_CS_RULE_SLOT)
		return false;
	if (!a->frame->interrupted) {
		arguments = pushed_arguments(&a->u->code, a->frame->ip);
		rule.offset = (s64)rule.offset + arguments;
		return arguments && leads_to_caller(a, &rule);
	}
	for (arguments = 0; arguments < a->start->max_arguments; arguments++) {
		if (!may_be_argument(a->u->code.memory, a->frame->sp + 8 * arguments))
			break;
		rule.offset = (s64)rule.offset + 8;
		if (leads_to_caller(a, &rule))
			return true;
	}
	return false;
}

/* rbp can be an outer function's, so only the stack pointer shows an exact fit. */
static bool fits_exactly(const struct attempt *a)
{
	struct lbr_cs_value sp = a->u->from_start.path.state.regs[LBR_CS_SP];

	return a->found->rule.base == LBR_CS_SP ||
	       (sp.symbol == LBR_CS_SP && a->frame->sp - sp.offset == a->found->caller.slot);
}

static bool is_past_prologue(const struct lbr_cs_flow *flow)
{
	/* A stub's jump comes before it, and so may the return of a fast path. */
	return flow->event == LBR_CS_AT_CALL ||
	       (flow->event != LBR_CS_AT_RETURN && flow->event != LBR_CS_FLOW_OVER &&
		!lbr_cs_equal(flow->path.state.regs[LBR_CS_SP], lbr_cs_value(LBR_CS_SP, 0)));
}

/* Usually the pushes come first, and "sub $n, %rsp" or a branch ends the prologue. */
static bool follow_pushes(struct lbr_cs_flow *flow)
{
	const struct lbr_cs_value *sp = &flow->path.state.regs[LBR_CS_SP];
	unsigned int last_move = 0;
	s32 depth = 0;

	while (flow->steps < (depth ? last_move + QUIET_STEPS : LEAD_IN_STEPS)) {
		enum lbr_cs_event event = lbr_cs_flow_next(flow, flow->steps + 1);

		if (sp->symbol != LBR_CS_SP || sp->offset > depth || event == LBR_CS_FLOW_OVER ||
		    flow->steps > MAX_PUSH_STEPS)
			return false;
		/* A call with no frame, as to a profiler's hook, comes before the prologue. */
		if (event == LBR_CS_AT_CALL)
			return depth;
		if ((sp->offset < depth && flow->insn.op == LBR_CS_OP_ADD) ||
		    (depth && flow->insn.op == LBR_CS_OP_BRANCH))
			return true;
		if (sp->offset < depth)
			last_move = flow->steps;
		depth = sp->offset;
	}
	return depth;
}

/* If the prologue at @start sets a frame pointer: how far above rsp it leaves the slot. Or 0. */
s32 lbr_cs_size_with_frame_pointer(struct lbr_cs_unwinder *u, u64 start)
{
	struct lbr_cs_flow *flow = &u->from_start;
	struct lbr_cs_rule rule;

	lbr_cs_flow_begin(flow, &u->code, start, 0);
	/* libgcc's ways into a handler save rdx. Parts of them must not be trusted. */
	if (!follow_pushes(flow) || find_store(flow, LBR_CS_DX, false) || !describe(flow, &rule) ||
	    rule.base != LBR_CS_BP || !based_on(flow, LBR_CS_SP, &rule))
		return 0;
	return rule.offset;
}

/* The rule in a function that builds a frame and then, before any call, jumps indirectly. */
bool lbr_cs_read_dispatcher(struct lbr_cs_unwinder *u, u64 start, struct lbr_cs_rule *rule)
{
	struct lbr_cs_flow *flow = &u->from_start;

	/* With a goal behind it, the path takes no branch to a slow case. */
	lbr_cs_flow_begin(flow, &u->code, start, start - 1);
	return lbr_cs_flow_next(flow, DISPATCHER_STEPS) == LBR_CS_AT_JUMP && describe(flow, rule) &&
	       based_on(flow, LBR_CS_SP, rule) && rule->offset > 0 &&
	       rule->saved[LBR_CS_KEPT_BP] == LBR_CS_SAVED_BY_SLOT &&
	       rule->saved[LBR_CS_KEPT_BX] == LBR_CS_SAVED_BY_SLOT;
}

static bool has_arrived(const struct lbr_cs_flow *flow, const struct lbr_cs_frame *frame)
{
	return flow->event == (frame->interrupted ? LBR_CS_AT_GOAL : LBR_CS_AT_CALL) &&
	       flow->path.ip == frame->ip;
}

static bool path_fits(const struct attempt *a)
{
	const u8 suspect = LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED;
	const struct lbr_cs_flow *flow = &a->u->from_start;
	struct lbr_cs_rule rule;

	/* A path through the end of another function misplaces the slot by 8 modulo 16. */
	return describe(flow, &rule) && leads_to_caller(a, &rule) &&
	       (!(flow->path.history & suspect) || rule.base == LBR_CS_BP ||
		lbr_cs_is_aligned_slot(a->found->caller.slot) || a->start->trusted);
}

/*
 * No path that can be followed leads into the cases of a switch. But if the code that
 * the start's branches span meets the code that the frame's span, it is one function.
 */
static bool spans(const struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 start = u->from_start.machine.origin, lowest = frame->ip;

	if (u->to_epilogue.machine.origin == frame->ip && u->to_epilogue.lowest > start)
		lowest = u->to_epilogue.lowest;
	return frame->ip > start + NEAR_START && lowest <= u->from_start.highest;
}

enum lbr_cs_confidence lbr_cs_try_start(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
					const struct lbr_cs_start *start,
					struct lbr_cs_candidate *found)
{
	bool seen_prologue = false, fits = false, exactly = false;
	const struct attempt a = { u, frame, start, found };
	struct lbr_cs_flow *flow = &u->from_start;

	lbr_cs_flow_begin(flow, &u->code, start->address, lbr_cs_place(frame));
	do {
		lbr_cs_flow_next(flow, start->max_steps);
		if (has_arrived(flow, frame))
			return path_fits(&a) ? LBR_CS_CERTAIN : LBR_CS_NONE;
		if (exactly && spans(u, frame))
			return LBR_CS_CERTAIN;
		if (seen_prologue || !is_past_prologue(flow))
			continue;
		seen_prologue = true;
		fits = prologue_fits(&a);
		exactly = fits && fits_exactly(&a);
		if (exactly && start->trusted)
			return LBR_CS_LIKELY;
		if (!fits && !start->trusted && frame->ip - start->address > NEAR_START)
			return LBR_CS_NONE;
	} while (flow->event < LBR_CS_FLOW_PAUSED);

	if (flow->event == LBR_CS_FLOW_OVER)
		return exactly ? LBR_CS_PLAUSIBLE : LBR_CS_NONE;
	if (!fits)
		return LBR_CS_NONE;
	return exactly ? LBR_CS_LIKELY : LBR_CS_DOUBTFUL;
}
