// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/code/from_entry.h"
#include "unwind/frame/evidence.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/entries.h"

#define PROLOGUE_STEPS	40
#define PATH_STEPS	300
#define LEAD_IN_STEPS	16	/* before the first push */
#define QUIET_STEPS	12	/* after the last */
/* Further in, an address is not worth a search unless the prologue fits. */
#define NEAR_ENTRY	256
#define FUNCTION_REACH	(256 << 10)
#define SMALL_FRAME	40
#define LARGE_FRAME	512
#define CASE_STEPS	100
#define MAX_ARGUMENTS	64	/* in bytes */
#define CROSSED_CALLS	(LBR_CS_PATH_CALLED | LBR_CS_PATH_STRAIGHT)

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
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_SLOT, saved->address.offset);
	else if (saved && saved->address.symbol == bp.symbol)
		lbr_cs_rule_save(rule, kept, LBR_CS_BY_BP, (s64)saved->address.offset - bp.offset);
	else if (lbr_cs_equal(regs[reg], lbr_cs_value(reg, 0)))
		lbr_cs_rule_save(rule, kept, LBR_CS_UNCHANGED, 0);
	else
		lbr_cs_rule_save(rule, kept, LBR_CS_NOWHERE, 0);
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

	*rule = lbr_cs_slot_rule(LBR_CS_SP, 0);
	describe_kept(flow, LBR_CS_KEPT_BP, rule);
	describe_kept(flow, LBR_CS_KEPT_BX, rule);

	/* A frame pointer survives alloca, and points at the saved one. */
	if (rule->bp_words && -8 * rule->bp_words == bp.offset && based_on(flow, LBR_CS_BP, rule))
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

/* One entry, being tried on one frame. */
struct attempt {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	const struct lbr_cs_call *call;
	struct lbr_cs_flow *flow;
	struct lbr_cs_step step;
};

static bool leads_to_caller(struct attempt *a, struct lbr_cs_rule rule)
{
	if (!lbr_cs_try_rule(a->u, a->frame, rule, &a->step))
		return false;
	return a->call->from ? lbr_cs_returns_to(a->call, a->step.caller.ip) :
			       a->step.check == LBR_CS_CHECK_PASSED;
}

/* Whether the call before the return address that was found goes to this entry. */
static bool is_named(struct attempt *a)
{
	struct lbr_cs_code *code = &a->u->code;
	u64 callee;

	if (a->call->from)
		return true;
	callee = lbr_cs_callee(code, a->step.caller.ip);
	return callee && (callee == a->call->to || lbr_cs_skip_stubs(code, callee) == a->call->to);
}

/*
 * A guessed entry may lie behind the first pushes of a prologue, and would miss those words.
 * Nor does it count if the call names another function, although that may have jumped here.
 */
static bool is_likely_entry(struct attempt *a)
{
	return lbr_cs_may_follow_function(&a->u->code, a->call->to) &&
	       (!lbr_cs_callee(&a->u->code, a->step.caller.ip) || is_named(a));
}

/* How a prologue agrees with the frame, if what it builds holds for the whole body. */
enum fit { NO_FIT, FITS_RBP, FITS };

static enum fit fit_prologue(struct attempt *a)
{
	struct lbr_cs_value sp = a->flow->path.state.regs[LBR_CS_SP];
	struct lbr_cs_rule rule;

	if (!describe(a->flow, &rule) || !leads_to_caller(a, rule))
		return NO_FIT;
	/* rbp can be an outer function's, so only the stack pointer shows a fit. */
	return sp.symbol == LBR_CS_SP && a->frame->sp - sp.offset == a->step.slot ? FITS : FITS_RBP;
}

/*
 * The prologue is surely this function's if it lies shortly before the address, and a call
 * names it or its frame is too large to fit by chance.
 */
static u16 worth_of_fit(struct attempt *a)
{
	bool is_near = a->frame->ip - a->flow->path.ip + NEAR_ENTRY < FUNCTION_REACH;
	u64 size = a->step.slot - a->frame->sp;

	if (is_near && (size >= LARGE_FRAME || is_named(a)))
		return LBR_CS_PROLOGUE;
	/* Half of all functions have a frame that small. */
	return size >= SMALL_FRAME || a->call->from ? LBR_CS_LIKELY_PROLOGUE : 0;
}

static bool has_arrived(const struct attempt *a)
{
	return a->flow->path.ip == a->frame->ip &&
	       a->flow->event == (a->frame->arrival == LBR_CS_CALLED ? LBR_CS_AT_CALL :
								       LBR_CS_AT_GOAL);
}

static bool propose_path(struct attempt *a)
{
	/* A path that leaves arguments on the stack comes only after all others have failed. */
	bool suspect = a->flow->path.history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED);
	u16 evidence = LBR_CS_PROLOGUE;
	struct lbr_cs_rule rule;

	if (!describe(a->flow, &rule) || !leads_to_caller(a, rule))
		return false;
	/* A path through the end of another function misplaces the slot by 8 modulo 16. */
	if (is_named(a))
		evidence = suspect ? LBR_CS_PROLOGUE | LBR_CS_ABI : LBR_CS_ENTRY_PATH;
	else if (!suspect && is_likely_entry(a))
		evidence |= LBR_CS_ABI;
	return lbr_cs_submit(a->u, a->frame, &a->step, evidence);
}

/*
 * Run until the prologue has ended: at the first call or branch that has a frame, or when
 * rsp has stood still for a while. Return false if there is none.
 */
static bool pass_prologue(struct attempt *a)
{
	struct lbr_cs_flow *flow = a->flow;
	struct lbr_cs_value sp = lbr_cs_value(LBR_CS_SP, 0), now;
	unsigned int limit = LEAD_IN_STEPS;

	while (flow->steps < min_t(unsigned int, limit, PROLOGUE_STEPS)) {
		enum lbr_cs_event event = lbr_cs_flow_next(flow, flow->steps + 1);
		bool has_frame;

		now = flow->path.state.regs[LBR_CS_SP];
		has_frame = !lbr_cs_equal(now, lbr_cs_value(LBR_CS_SP, 0));
		if (event == LBR_CS_FLOW_OVER || has_arrived(a) ||
		    (flow->path.history & LBR_CS_PATH_GAP))
			return false;
		if (event == LBR_CS_AT_RETURN)
			continue;
		if (has_frame && (event != LBR_CS_FLOW_PAUSED || flow->insn.op == LBR_CS_OP_BRANCH))
			return true;
		if (!lbr_cs_equal(now, sp))
			limit = flow->steps + QUIET_STEPS;
		sp = now;
	}
	return !lbr_cs_equal(sp, lbr_cs_value(LBR_CS_SP, 0));
}

/*
 * No path leads into the cases of a switch. But the frame's address is in this function if
 * the function's branches span it, or span a place that the case goes back to.
 */
static bool contains(struct attempt *a)
{
	u64 entry = a->call->to, size = a->flow->highest - entry, ip = a->frame->ip;
	struct lbr_cs_flow *flow = a->flow;

	if (ip - entry > FUNCTION_REACH || (!a->call->from && !is_likely_entry(a)))
		return false;
	if (lbr_cs_place(a->frame) - entry <= size)
		return true;
	lbr_cs_flow_begin(flow, &a->u->code, ip, entry);
	while (flow->steps < CASE_STEPS &&
	       lbr_cs_flow_next(flow, flow->steps + 1) != LBR_CS_FLOW_OVER) {
		struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];

		/* A tail call comes to an entry, and has given up the frame. */
		if (flow->path.ip - entry - 1 < size && sp.symbol == LBR_CS_SP &&
		    sp.offset <= MAX_ARGUMENTS && !(flow->path.history & ~CROSSED_CALLS))
			return true;
	}
	return false;
}

bool lbr_cs_try_entry(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      const struct lbr_cs_call *call, enum lbr_cs_reach reach)
{
	struct attempt a = { u, frame, call, &u->flow };
	u64 place = lbr_cs_place(frame);
	enum fit fit = NO_FIT;
	struct lbr_cs_step fitting;

	lbr_cs_flow_begin(a.flow, &u->code, call->to, place);
	if (pass_prologue(&a))
		fit = fit_prologue(&a);
	if (has_arrived(&a))
		return propose_path(&a);
	fitting = a.step;
	if (fit == FITS && lbr_cs_submit(u, frame, &a.step, worth_of_fit(&a)))
		return true;
	if (reach == LBR_CS_PROLOGUE_ONLY ||
	    (reach == LBR_CS_PATH_IF_IT_FITS && fit == NO_FIT && place - call->to > NEAR_ENTRY))
		return false;

	while (lbr_cs_flow_next(a.flow, PATH_STEPS) < LBR_CS_FLOW_PAUSED && !has_arrived(&a))
		;
	if (has_arrived(&a))
		return propose_path(&a);
	a.step = fitting;
	return fit != NO_FIT && contains(&a) &&
	       lbr_cs_submit(u, frame, &a.step, LBR_CS_PROLOGUE | LBR_CS_ABI);
}
