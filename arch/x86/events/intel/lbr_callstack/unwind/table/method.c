// SPDX-License-Identifier: GPL-2.0
/* A frame's caller from its file's table, for a row of any shape. */
#include <linux/bitops.h>
#include <linux/string.h>

#include "unwind/frame/evidence.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/table/expression.h"
#include "unwind/table/method.h"
#include "unwind/table/rows.h"
#include "unwind/x86/uprobe.h"

#define COLUMN_COST	90
#define LEAF_STEPS	48
/* A table that forgets a dump of the registers is off by no more than this. */
#define FORGOTTEN_WORDS	64
/* A CFA further above rsp than this lies on another stack. */
#define LARGEST_FRAME	(1024 << 10)

/* A row, and what it is being applied to. */
struct use {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	const struct lbr_cs_table *table;
	const struct lbr_cs_row *row;
	u64 cfa;
};

static bool find_cfa(struct use *use)
{
	const struct lbr_cs_row *row = use->row;

	if (row->cfa_expression)
		return lbr_cs_evaluate(use->u, use->frame, use->table, row->cfa_expression, NULL,
				       &use->cfa);
	if (!lbr_cs_register(use->u, use->frame, row->cfa_register, &use->cfa))
		return false;
	use->cfa += row->cfa_offset;
	return true;
}

static bool is_in_memory(const struct lbr_cs_row *row, unsigned int column)
{
	return row->recovery[column] == LBR_CS_AT_OFFSET ||
	       row->recovery[column] == LBR_CS_AT_EXPRESSION;
}

/* The caller's value of @column, or its address if it is in memory. */
static bool recover(const struct use *use, unsigned int column, u64 *word)
{
	s32 operand = use->row->operand[column];

	*use->u->code.budget -= COLUMN_COST;
	*word = use->cfa + operand;
	switch (use->row->recovery[column]) {
	case LBR_CS_AT_OFFSET:
	case LBR_CS_IS_OFFSET:
		return true;
	case LBR_CS_IN_REGISTER:
		return lbr_cs_register(use->u, use->frame, operand, word);
	case LBR_CS_AT_EXPRESSION:
	case LBR_CS_IS_EXPRESSION:
		return lbr_cs_evaluate(use->u, use->frame, use->table, operand, &use->cfa, word);
	default:
		return false;
	}
}

/*
 * In a realigned frame gcc goes on saying that rbp is saved at (%rbp), although
 * it is the caller's again, and so points outside the frame:
 *
 *	pop %rbp; lea -8(%r10), %rsp; ret
 */
static bool is_already_restored(const struct use *use, unsigned int column, u64 address)
{
	u64 lowest = use->frame->sp - LBR_CS_RED_ZONE;

	return column == LBR_CS_BP && lbr_cs_is_interrupted(use->frame) &&
	       use->row->recovery[column] == LBR_CS_AT_EXPRESSION &&
	       address - lowest >= use->cfa - lowest;
}

static void set_register(struct lbr_cs_frame *caller, u64 *regs, unsigned int reg, u64 word,
			 bool spilled)
{
	regs[reg] = word;
	caller->spilled = (caller->spilled & ~BIT(reg)) | spilled << reg;
}

static void restore_registers(const struct use *use, struct lbr_cs_frame *caller)
{
	unsigned long columns = use->row->changed & ~BIT(LBR_CS_RETURN_COLUMN);
	u64 *regs = lbr_cs_next_registers(use->u, use->frame);
	int kept;

	memcpy(regs, use->frame->regs, sizeof(use->u->registers[0]));
	caller->regs = regs;
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++) {
		if (caller->saved[kept])
			set_register(caller, regs, lbr_cs_kept_reg(kept), caller->saved[kept],
				     true);
		caller->saved[kept] = 0;
	}

	for (; columns; columns &= columns - 1) {
		unsigned int column = __ffs(columns);
		u64 word;

		if (!recover(use, column, &word))
			set_register(caller, regs, column, LBR_CS_NO_ADDRESS, true);
		else if (!is_already_restored(use, column, word))
			set_register(caller, regs, column, word, is_in_memory(use->row, column));
		caller->lost &= ~BIT(column);
	}
}

static bool find_return_address(const struct use *use, struct lbr_cs_step *step)
{
	bool on_rsp = !use->row->cfa_expression && use->row->cfa_register == LBR_CS_SP;
	const struct lbr_cs_frame *frame = use->frame;
	struct lbr_cs_frame *caller = &step->caller;

	caller->sp = use->cfa;
	caller->arrival = LBR_CS_CALLED;
	step->slot = use->cfa - 8;
	if (!recover(use, LBR_CS_RETURN_COLUMN, &caller->ip))
		return false;
	/* vfork() has it in a register. Only a frame that was interrupted can be that empty. */
	if (!is_in_memory(use->row, LBR_CS_RETURN_COLUMN))
		return use->cfa > frame->sp ||
		       (use->cfa == frame->sp && lbr_cs_is_interrupted(frame));

	step->slot = caller->ip;
	if (use->cfa <= frame->sp && (on_rsp || !lbr_cs_may_switch_stack(use->u, frame, use->cfa)))
		return false;
	if (lbr_cs_read_stack(use->u->code.memory, step->slot, &caller->ip))
		return true;
	use->u->missed_stack = true;
	return false;
}

/* longjmp(), setcontext() and signal frames name the registers that they will load. */
static bool loads_context(const struct lbr_cs_row *row)
{
	return (row->changed & BIT(LBR_CS_SP)) &&
	       (row->recovery[LBR_CS_SP] != LBR_CS_IS_OFFSET || row->operand[LBR_CS_SP]);
}

/* A coroutine's stack may begin as if called from address 0, as Ruby's fibers do. */
static bool is_called_from_zero(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				const struct lbr_cs_frame *caller)
{
	struct lbr_cs_scan scan;

	if (caller->ip || frame->arrival != LBR_CS_CALLED || caller->sp % 16)
		return false;
	lbr_cs_scan_begin(&scan, caller->sp, caller->sp + 8 * FORGOTTEN_WORDS, FORGOTTEN_WORDS);
	/* Until the mappings are listed, any large integer would pass for absent code. */
	while (lbr_cs_scan_return(u, &scan))
		if (lbr_cs_region(u->code.memory, scan.word - 1)->kind != LBR_CS_REGION_UNKNOWN)
			return false;
	/* The scan may end early with the stack's mapping, but not with the budget. */
	return *u->code.budget > 0;
}

static const struct lbr_cs_table *find_row(struct lbr_cs_unwinder *u, u64 place,
					   struct lbr_cs_found_row *found)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, place);
	const struct lbr_cs_table *table = region->table;

	return table && lbr_cs_find_row(table, place - region->bias, u->code.budget, found) &&
	       (found->row.changed & BIT(LBR_CS_RETURN_COLUMN)) ? table : NULL;
}

/*
 * A row that is written by hand may lead past frames on purpose, as where Wine goes from a
 * system call's stack to the thread's own. The ring then has another call to this function.
 */
static bool skips_frames(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			 const struct lbr_cs_found_row *found, const struct lbr_cs_step *step)
{
	bool is_plain = step->rule.base != LBR_CS_NO_RULE && step->slot - frame->sp < LARGEST_FRAME;

	return !is_plain && step->slot - frame->sp > 16 &&
	       lbr_cs_hints_disagree(u, &step->caller) &&
	       lbr_cs_place(frame) - lbr_cs_expected_call(u)->to <= found->from_start;
}

/* Whether the first way out of @frame's code is a ret that takes the word on top of the stack. */
static bool is_in_frameless_leaf(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_flow *flow = &u->flow;

	if (!lbr_cs_is_interrupted(frame))
		return false;
	lbr_cs_flow_begin(flow, &u->code, frame->ip, 0);
	return lbr_cs_flow_next(flow, LEAF_STEPS) == LBR_CS_AT_RETURN &&
	       lbr_cs_equal(flow->path.state.regs[LBR_CS_SP], lbr_cs_value(LBR_CS_SP, 8));
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, bool doubted)
{
	struct lbr_cs_step step = { *frame };
	struct lbr_cs_found_row found;
	struct use use = { u, frame, .row = &found.row };

	if (frame->arrival == LBR_CS_PUSHED)
		return false;
	use.table = find_row(u, lbr_cs_place(frame), &found);
	if (!use.table || loads_context(&found.row))
		return false;
	if (found.row.recovery[LBR_CS_RETURN_COLUMN] == LBR_CS_UNDEFINED)
		return lbr_cs_propose_root(u, frame, LBR_CS_TABLE);
	/* Only the code tells whether libgcc has begun to overwrite its frame. */
	if (doubted != found.rewrites_frame ||
	    (!lbr_cs_is_frameless_row(&found.row) && lbr_cs_is_at_return(u, frame)) ||
	    (lbr_cs_lacks_prologue(&found) && is_in_frameless_leaf(u, frame)) ||
	    !find_cfa(&use) || !find_return_address(&use, &step))
		return false;
	/* A table that describes no prologue is written by hand, and may not fit every call. */
	if (found.before < found.from_start && is_called_from_zero(u, frame, &step.caller))
		return lbr_cs_propose_root(u, frame, LBR_CS_TABLE | LBR_CS_THIS_STACK);

	/* Tables are sometimes wrong. The code then has the last word. */
	lbr_cs_check(u, &step);
	u->missed_low = step.check == LBR_CS_CHECK_LOW && step.caller.ip;
	if (step.check != LBR_CS_CHECK_PASSED &&
	    (step.check != LBR_CS_CHECK_ABSENT ||
	     !lbr_cs_is_file(lbr_cs_region(u->code.memory, step.caller.ip - 1))))
		return false;
	step.rule = lbr_cs_rule_of_row(&found.row);
	/* The veto may ask the ring, but code that has a row is no reason to start tracking. */
	u->lacks_table = false;
	if (skips_frames(u, frame, &found, &step))
		return false;
	restore_registers(&use, &step.caller);
	return lbr_cs_submit(u, frame, &step,
			     LBR_CS_TABLE |
				     (step.rule.base == LBR_CS_NO_RULE ? LBR_CS_THIS_STACK : 0));
}

bool lbr_cs_by_table(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return propose(u, frame, false);
}

bool lbr_cs_by_doubted_table(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return propose(u, frame, true);
}

bool lbr_cs_is_hand_written(struct lbr_cs_unwinder *u, u64 place)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, place);
	struct lbr_cs_found_row found;

	if (!region->table)
		return lbr_cs_is_generated(&u->code, place);
	return !find_row(u, place, &found) || !loads_context(&found.row);
}
