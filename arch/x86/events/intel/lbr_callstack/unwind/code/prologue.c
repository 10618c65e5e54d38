// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"

#define ARGUMENT_INSNS	4
#define LEAD_IN_STEPS	8	/* before the first push */
#define QUIET_STEPS	12	/* after the last */
#define MAX_PUSH_STEPS	32
/* Further in, an address is not worth a walk unless the prologue fits. */
#define NEAR_ENTRY	256

/* The store of the current path whose value is based on an initial register. */
static const struct lbr_cs_store *find_store(const struct lbr_cs_flow *walk, u32 symbol,
					     bool any_offset)
{
	const struct lbr_cs_store *store, *first = NULL;
	u16 i;

	for (i = walk->path.state.last_store; i > LBR_CS_MEMORY_FORGOTTEN; i = store->previous) {
		store = &walk->machine.stores[i];
		if (store->value.symbol == symbol && (any_offset || !store->value.offset))
			first = store;
	}
	return first;
}

static void describe_kept(const struct lbr_cs_flow *walk, enum lbr_cs_kept kept,
			  struct lbr_cs_rule *rule)
{
	const struct lbr_cs_value *regs = walk->path.state.regs;
	enum lbr_cs_reg reg = lbr_cs_kept_reg(kept);
	const struct lbr_cs_store *saved = find_store(walk, reg, false);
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

static bool based_on(const struct lbr_cs_flow *walk, enum lbr_cs_reg reg, struct lbr_cs_rule *rule)
{
	struct lbr_cs_value value = walk->path.state.regs[reg];

	if (value.symbol != LBR_CS_SP)
		return false;
	rule->kind = LBR_CS_RULE_SLOT;
	rule->base = reg;
	rule->offset = -(s64)value.offset;
	return true;
}

/* A realigned frame keeps the old stack pointer in a word of its own. */
static bool based_on_word(const struct lbr_cs_flow *walk, enum lbr_cs_reg reg,
			  struct lbr_cs_rule *rule)
{
	const struct lbr_cs_store *old_sp = find_store(walk, LBR_CS_SP, true);
	struct lbr_cs_value base = walk->path.state.regs[reg];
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

/* The rule where @walk stands. At the entry, the slot was at the stack pointer. */
static bool describe(const struct lbr_cs_flow *walk, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_value *regs = walk->path.state.regs, bp = regs[LBR_CS_BP];
	enum lbr_cs_reg reg;

	*rule = (struct lbr_cs_rule){};
	describe_kept(walk, LBR_CS_KEPT_BP, rule);
	describe_kept(walk, LBR_CS_KEPT_BX, rule);

	/* A frame pointer survives alloca, and points at the saved one. */
	if (rule->saved[LBR_CS_KEPT_BP] == LBR_CS_SAVED_BY_SLOT &&
	    rule->saved_offset[LBR_CS_KEPT_BP] == bp.offset && based_on(walk, LBR_CS_BP, rule))
		return true;
	/* In a loop that probes the stack, only its end stands still. */
	if (walk->event == LBR_CS_AT_GOAL && regs[LBR_CS_R11].offset < regs[LBR_CS_SP].offset &&
	    based_on(walk, LBR_CS_R11, rule))
		return true;
	if (based_on(walk, LBR_CS_SP, rule) || based_on_word(walk, LBR_CS_BP, rule) ||
	    based_on_word(walk, LBR_CS_SP, rule))
		return true;
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		if (based_on(walk, reg, rule))
			return true;
	return false;
}

static bool leads_to_caller(struct lbr_cs_scratch *s, const struct lbr_cs_lead *lead,
			    const struct lbr_cs_rule *rule)
{
	enum lbr_cs_verdict verdict = lbr_cs_hop(s, rule);

	if (!lead->call)
		return verdict == LBR_CS_HOP_PROVED;
	return (verdict == LBR_CS_HOP_PROVED || verdict == LBR_CS_HOP_ABSENT) &&
	       lbr_cs_returns_to(lead->call, s->caller->ip);
}

/* The bytes of arguments that the code drops right after the frame's call. */
static s32 pushed_arguments(struct lbr_cs_scratch *s)
{
	struct lbr_cs_insn insn;
	u64 ip = s->frame->ip;
	s32 size = 0;
	int i;

	for (i = 0; i < ARGUMENT_INSNS && lbr_cs_fetch(&s->code, ip, &insn); i++) {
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
static bool may_be_argument(struct lbr_cs_scratch *s, u64 slot)
{
	u64 word;

	return lbr_cs_read_stack(s->code.memory, slot, &word) &&
	       !(lbr_cs_page(s->code.memory, word) & LBR_CS_PAGE_EXECUTABLE);
}

/* Suppose that the frame where the walk stands holds for the whole body. */
static bool prologue_fits(struct lbr_cs_scratch *s, const struct lbr_cs_lead *lead,
			  struct lbr_cs_rule *rule)
{
	s32 arguments;

	if (!describe(&s->from_entry, rule))
		return false;
	if (leads_to_caller(s, lead, rule))
		return true;
	if (rule->base != LBR_CS_SP || rule->kind != LBR_CS_RULE_SLOT)
		return false;
	if (!s->frame->interrupted) {
		arguments = pushed_arguments(s);
		rule->offset = (s64)rule->offset + arguments;
		return arguments && leads_to_caller(s, lead, rule);
	}
	for (arguments = 0; arguments < lead->max_arguments; arguments++) {
		if (!may_be_argument(s, s->frame->sp + 8 * arguments))
			break;
		rule->offset = (s64)rule->offset + 8;
		if (leads_to_caller(s, lead, rule))
			return true;
	}
	return false;
}

/* rbp can be an outer function's, so only the stack pointer shows an exact fit. */
static bool fits_exactly(const struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	struct lbr_cs_value sp = s->from_entry.path.state.regs[LBR_CS_SP];

	return rule->base == LBR_CS_SP ||
	       (sp.symbol == LBR_CS_SP && s->frame->sp - sp.offset == s->caller->slot);
}

static bool is_past_prologue(const struct lbr_cs_flow *walk)
{
	/* A stub's jump comes before it, and so may the return of a fast path. */
	return walk->event == LBR_CS_AT_CALL ||
	       (walk->event != LBR_CS_AT_RETURN && walk->event != LBR_CS_FLOW_OVER &&
		!lbr_cs_equal(walk->path.state.regs[LBR_CS_SP], lbr_cs_value(LBR_CS_SP, 0)));
}

/* Usually the pushes come first, and "sub $n, %rsp" or a branch ends the prologue. */
static bool walk_through_pushes(struct lbr_cs_flow *walk)
{
	const struct lbr_cs_value *sp = &walk->path.state.regs[LBR_CS_SP];
	unsigned int last_move = 0;
	s32 depth = 0;

	while (walk->steps < (depth ? last_move + QUIET_STEPS : LEAD_IN_STEPS)) {
		enum lbr_cs_event event = lbr_cs_flow_next(walk, walk->steps + 1);

		if (sp->symbol != LBR_CS_SP || sp->offset > depth || event == LBR_CS_FLOW_OVER ||
		    walk->steps > MAX_PUSH_STEPS)
			return false;
		/* A call with no frame, as to a profiler's hook, comes before the prologue. */
		if (event == LBR_CS_AT_CALL)
			return depth;
		if ((sp->offset < depth && walk->insn.op == LBR_CS_OP_ADD) ||
		    (depth && walk->insn.op == LBR_CS_OP_BRANCH))
			return true;
		if (sp->offset < depth)
			last_move = walk->steps;
		depth = sp->offset;
	}
	return depth;
}

/* The rule behind the prologue at @entry, based on rsp, from as few steps as possible. */
bool lbr_cs_read_prologue(struct lbr_cs_scratch *s, u64 entry, struct lbr_cs_rule *rule)
{
	struct lbr_cs_flow *walk = &s->from_entry;

	lbr_cs_flow_begin(walk, &s->code, entry, 0);
	/* libgcc's ways into a handler save rdx. Parts of them must not be trusted. */
	return walk_through_pushes(walk) && !find_store(walk, LBR_CS_DX, false) &&
	       describe(walk, rule) && based_on(walk, LBR_CS_SP, rule);
}

static bool has_arrived(const struct lbr_cs_flow *walk, const struct lbr_cs_frame *frame)
{
	return walk->event == (frame->interrupted ? LBR_CS_AT_GOAL : LBR_CS_AT_CALL) &&
	       walk->path.ip == frame->ip;
}

static bool path_fits(struct lbr_cs_scratch *s, const struct lbr_cs_lead *lead,
		      struct lbr_cs_rule *rule)
{
	const u8 suspect = LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED;

	/* A path through the end of another function misplaces the slot by 8 modulo 16. */
	return describe(&s->from_entry, rule) && leads_to_caller(s, lead, rule) &&
	       (!(s->from_entry.path.history & suspect) || rule->base == LBR_CS_BP ||
		lbr_cs_is_aligned_slot(s->caller->slot) || lead->trusted);
}

/* Unless the result is LBR_CS_FIT_NONE, @rule leads to s->caller. */
enum lbr_cs_fit lbr_cs_try_entry(struct lbr_cs_scratch *s, const struct lbr_cs_lead *lead,
				 struct lbr_cs_rule *rule)
{
	struct lbr_cs_flow *walk = &s->from_entry;
	bool seen_prologue = false, fits = false, exactly = false;

	lbr_cs_flow_begin(walk, &s->code, lead->entry, s->frame->key.address);
	do {
		lbr_cs_flow_next(walk, lead->max_steps);
		if (has_arrived(walk, s->frame))
			return path_fits(s, lead, rule) ? LBR_CS_FIT_PATH : LBR_CS_FIT_NONE;
		if (seen_prologue || !is_past_prologue(walk))
			continue;
		seen_prologue = true;
		fits = prologue_fits(s, lead, rule);
		exactly = fits && fits_exactly(s, rule);
		if (exactly && lead->trusted)
			return LBR_CS_FIT_PROLOGUE;
		if (!fits && !lead->trusted && s->frame->ip - lead->entry > NEAR_ENTRY)
			return LBR_CS_FIT_NONE;
	} while (walk->event < LBR_CS_FLOW_PAUSED);

	if (walk->event == LBR_CS_FLOW_OVER)
		return exactly ? LBR_CS_FIT_UNREACHED : LBR_CS_FIT_NONE;
	if (!fits)
		return LBR_CS_FIT_NONE;
	return exactly ? LBR_CS_FIT_PROLOGUE : LBR_CS_FIT_LOOSE;
}
