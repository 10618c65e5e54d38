// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/exits.h"

/* Realigned frames are based on r10 for a while, and probed ones on r11. */
#define FRAME_BASES	(BIT(LBR_CS_SP) | BIT(LBR_CS_BP) | BIT(LBR_CS_BX) | BIT(LBR_CS_R10) | \
			 BIT(LBR_CS_R11))

/* mov %rcx, %rsp; pop %rcx; jmp *%rcx */
#define EH_RETURN	"\x48\x89\xcc\x59\xff\xe1"

static bool describe_slot(const struct lbr_cs_machine *machine, struct lbr_cs_value slot,
			  struct lbr_cs_rule *rule)
{
	struct lbr_cs_value source = lbr_cs_source(machine, lbr_cs_value(slot.symbol, 0));

	*rule = (struct lbr_cs_rule){ .offset = slot.offset };
	if (slot.symbol < LBR_CS_NR_REGS) {
		rule->kind = LBR_CS_RULE_SLOT;
		rule->base = slot.symbol;
	} else if ((source.symbol == LBR_CS_SP || source.symbol == LBR_CS_BP) &&
		   source.offset == (s16)source.offset) {
		rule->kind = LBR_CS_RULE_INDIRECT;
		rule->base = source.symbol;
		rule->extra = source.offset;
	}
	return rule->kind != LBR_CS_RULE_NONE;
}

static void describe_kept(const struct lbr_cs_flow *flow, struct lbr_cs_value slot,
			  enum lbr_cs_kept kept, struct lbr_cs_rule *rule)
{
	struct lbr_cs_value value = flow->path.state.regs[lbr_cs_kept_reg(kept)];
	struct lbr_cs_value source = lbr_cs_source(&flow->machine, value);

	if (lbr_cs_equal(value, lbr_cs_value(lbr_cs_kept_reg(kept), 0)))
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_UNCHANGED, 0);
	else if (source.symbol == slot.symbol)
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_SLOT,
				 (s64)source.offset - slot.offset);
	else if (source.symbol == LBR_CS_BP)
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_BP, source.offset);
	else if (source.symbol == LBR_CS_SP)
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_SP, source.offset);
	else
		lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_LOST, 0);
}

static enum lbr_cs_confidence grade(const struct lbr_cs_flow *flow, struct lbr_cs_value slot,
				    const struct lbr_cs_rule *rule)
{
	const struct lbr_cs_path *path = &flow->path;

	/* A stack pointer from another register may belong to another coroutine. */
	if ((path->history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED)) ||
	    !(BIT(rule->base) & FRAME_BASES))
		return LBR_CS_DOUBTFUL;
	/* A path that ran into the next function finds the slot 8 bytes out of line. */
	if (slot.symbol == path->call_sp.symbol)
		return slot.offset > path->call_sp.offset &&
		       ((slot.offset ^ path->call_sp.offset) & 15) == 8 ?
		       LBR_CS_LIKELY : LBR_CS_DOUBTFUL;
	if (!path->history && flow->event == LBR_CS_AT_RETURN)
		return LBR_CS_CERTAIN;
	return LBR_CS_PLAUSIBLE;
}

static bool describe(const struct lbr_cs_flow *flow, struct lbr_cs_value slot,
		     struct lbr_cs_reading *reading)
{
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];
	s64 dropped = ((s64)sp.offset - slot.offset) / 8 - 1;
	struct lbr_cs_rule *rule = &reading->rule;

	if (!describe_slot(&flow->machine, slot, rule))
		return false;
	if (sp.symbol == slot.symbol && dropped == (u8)dropped)
		rule->dropped = dropped;
	else if (sp.symbol != slot.symbol && sp.symbol < LBR_CS_NR_REGS && !sp.offset)
		rule->sp_from = sp.symbol;
	describe_kept(flow, slot, LBR_CS_KEPT_BP, rule);
	describe_kept(flow, slot, LBR_CS_KEPT_BX, rule);
	reading->confidence = grade(flow, slot, rule);
	return true;
}

/* @address is to be the return address, and was in a register or in memory at the start. */
static bool describe_address(struct lbr_cs_flow *flow, struct lbr_cs_value address,
			     struct lbr_cs_reading *reading)
{
	if (address.symbol >= LBR_CS_NR_REGS || address.offset)
		return describe(flow, lbr_cs_source(&flow->machine, address), reading);
	describe(flow, lbr_cs_value(LBR_CS_SP, -8), reading);
	reading->rule.kind = LBR_CS_RULE_REGISTER;
	reading->rule.base = address.symbol;
	reading->rule.dropped = 0;
	return true;
}

/* Such code juggles its return address, and heeds no alignment. */
static bool is_runtimes_stretch(struct lbr_cs_flow *flow)
{
	return !flow->path.history &&
	       lbr_cs_is_runtimes_code(flow->code, flow->machine.origin);
}

/* A tail call leaves the return address on top. Compilers never push it there. */
static bool as_tail_call(struct lbr_cs_flow *flow, struct lbr_cs_reading *reading)
{
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];
	struct lbr_cs_value top = lbr_cs_load(&flow->machine, &flow->path.state, sp);

	if (lbr_cs_equal(lbr_cs_source(&flow->machine, top), sp))
		return describe(flow, sp, reading);
	return is_runtimes_stretch(flow) && describe_address(flow, top, reading);
}

/* An interpreter's next push, behind "mov %rsp, %rbp", may be its caller's rsp. */
static bool as_prologue(struct lbr_cs_flow *flow, struct lbr_cs_reading *reading)
{
	struct lbr_cs_value first_word;
	struct lbr_cs_insn insn;

	if (!describe_address(flow, flow->target, reading))
		return false;
	reading->confidence = LBR_CS_LIKELY;
	if (!is_runtimes_stretch(flow) || !lbr_cs_fetch(flow->code, flow->path.ip, &insn) ||
	    insn.op != LBR_CS_OP_PUSH || insn.memory)
		return true;
	first_word = lbr_cs_operand(&flow->machine, &flow->path.state, &insn);
	if (first_word.symbol < LBR_CS_NR_REGS && !first_word.offset)
		reading->rule.sp_from = first_word.symbol;
	return true;
}

/* It returns with more on the stack than before, for its caller. */
static bool builds_frame(struct lbr_cs_flow *flow)
{
	return flow->insn.op == LBR_CS_OP_RETURN && flow->path.state.regs[LBR_CS_SP].offset < 0 &&
	       is_runtimes_stretch(flow);
}

/* vfork() keeps its return address in a register, and swapcontext() in a structure. */
static bool as_detached_return(struct lbr_cs_flow *flow, struct lbr_cs_reading *reading)
{
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP], target = flow->target;
	struct lbr_cs_value source = lbr_cs_source(&flow->machine, target);
	struct lbr_cs_rule *rule = &reading->rule;
	int kept;

	if (flow->insn.op != LBR_CS_OP_RETURN && (flow->insn.memory || !is_runtimes_stretch(flow)))
		return false;
	if (flow->path.calls || (sp.symbol == LBR_CS_SP && sp.offset && !builds_frame(flow)) ||
	    !describe(flow, lbr_cs_value(LBR_CS_SP, -8), reading))
		return false;
	/* rsp may yet move up over arguments, if the caller has a frame pointer. */
	if (target.symbol < LBR_CS_NR_REGS && !target.offset) {
		rule->kind = LBR_CS_RULE_REGISTER;
		rule->base = target.symbol;
		return sp.symbol == LBR_CS_SP ||
		       rule->saved[LBR_CS_KEPT_BP] == LBR_CS_SAVED_UNCHANGED;
	}
	if (sp.symbol != LBR_CS_SP)
		return false;
	if (source.symbol >= LBR_CS_NR_REGS || source.offset != (s16)source.offset)
		return false;

	rule->kind = LBR_CS_RULE_CONTEXT;
	rule->base = source.symbol;
	rule->extra = source.offset;
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++) {
		target = flow->path.state.regs[lbr_cs_kept_reg(kept)];
		source = lbr_cs_source(&flow->machine, target);
		if (source.symbol == rule->base)
			lbr_cs_rule_save(rule, kept, LBR_CS_SAVED_BY_BASE, source.offset);
	}
	return true;
}

/* Code that drops its arguments pops the return address first. */
static bool as_moved_return(struct lbr_cs_flow *flow, struct lbr_cs_reading *reading)
{
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];
	struct lbr_cs_value source = lbr_cs_source(&flow->machine, flow->target);

	if (source.symbol == LBR_CS_SP || source.symbol == LBR_CS_BP) {
		if (sp.symbol == source.symbol && sp.offset <= source.offset && !builds_frame(flow))
			return false;
		if (!describe(flow, source, reading))
			return false;
	} else if (!as_detached_return(flow, reading)) {
		return false;
	}
	if (is_runtimes_stretch(flow))
		reading->confidence = LBR_CS_LIKELY;
	else if (flow->insn.op != LBR_CS_OP_RETURN)
		reading->confidence = LBR_CS_DOUBTFUL;
	return true;
}

/* The return address is @address, and the caller's rbp lies in the record at rbp. */
static bool as_linked_frame(struct lbr_cs_flow *flow, struct lbr_cs_value address,
			    struct lbr_cs_reading *reading)
{
	if (!lbr_cs_equal(flow->path.state.regs[LBR_CS_BP], lbr_cs_value(LBR_CS_BP, 0)) ||
	    !describe(flow, lbr_cs_source(&flow->machine, address), reading))
		return false;
	lbr_cs_rule_save(&reading->rule, LBR_CS_KEPT_BP, LBR_CS_SAVED_BY_BP, 0);
	reading->confidence = LBR_CS_LIKELY;
	return true;
}

/* Such a frame's tail call, or its return of several values, pushes the address anew. */
static bool as_copied_return(struct lbr_cs_flow *flow, struct lbr_cs_reading *reading)
{
	const struct lbr_cs_state *state = &flow->path.state;
	bool returns = flow->insn.op == LBR_CS_OP_RETURN;
	struct lbr_cs_value address, source;

	address = returns ? flow->target :
			    lbr_cs_load(&flow->machine, state, state->regs[LBR_CS_SP]);
	source = lbr_cs_source(&flow->machine, address);
	if (!lbr_cs_equal(source, lbr_cs_value(LBR_CS_BP, 8)) &&
	    (source.symbol != LBR_CS_BX || (source.offset != 8 && source.offset != -8)))
		return false;
	return returns ? describe(flow, source, reading) : as_linked_frame(flow, address, reading);
}

/*
 * libgcc enters an exception's handler by overwriting its own saved registers
 * and return address with the handler's, calling one hook, and jumping there.
 */
bool lbr_cs_enters_handler(struct lbr_cs_flow *flow)
{
	return flow->event == LBR_CS_AT_JUMP && flow->path.calls <= 1 &&
	       lbr_cs_matches(flow->code, flow->path.ip - (sizeof(EH_RETURN) - 1), EH_RETURN);
}

/* What the event that @flow stopped at says. Returns how many readings there are. */
unsigned int lbr_cs_exit_rules(struct lbr_cs_flow *flow, struct lbr_cs_reading *readings)
{
	unsigned int count;

	if (flow->event == LBR_CS_AT_RETURN)
		return describe(flow, lbr_cs_source(&flow->machine, flow->target), readings);
	if (flow->event == LBR_CS_AT_LINK)
		return as_linked_frame(flow, flow->target, readings);
	if (flow->event == LBR_CS_AT_PROLOGUE)
		return as_prologue(flow, readings);
	if (flow->event != LBR_CS_AT_JUMP)
		return 0;
	count = as_moved_return(flow, readings) || as_copied_return(flow, readings);
	return count + as_tail_call(flow, readings + count);
}
