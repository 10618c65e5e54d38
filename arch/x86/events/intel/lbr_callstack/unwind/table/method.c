// SPDX-License-Identifier: GPL-2.0
/* A frame's caller from its file's table, for a row of any shape. */
#include <linux/bitops.h>

#include "unwind/frame/check.h"
#include "unwind/frame/scan.h"
#include "unwind/table/expression.h"
#include "unwind/table/method.h"
#include "unwind/x86/uprobe.h"

#define COLUMN_COST	90
/* A table that forgets a dump of the registers is off by no more than this. */
#define FORGOTTEN_WORDS	64

/* A row, and what it is being applied to. */
struct hop {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	const struct lbr_cs_table *table;
	const struct lbr_cs_row *row;
	u64 cfa;
};

static bool find_cfa(struct hop *hop)
{
	const struct lbr_cs_row *row = hop->row;

	if (row->cfa_expression)
		return lbr_cs_evaluate(hop->u, hop->frame, hop->table, row->cfa_expression, NULL,
				       &hop->cfa);
	if (!lbr_cs_register(hop->u, hop->frame, row->cfa_register, &hop->cfa))
		return false;
	hop->cfa += row->cfa_offset;
	return true;
}

static bool is_in_memory(const struct lbr_cs_row *row, unsigned int column)
{
	return row->recovery[column] == LBR_CS_AT_OFFSET ||
	       row->recovery[column] == LBR_CS_AT_EXPRESSION;
}

/* The caller's value of @column, or its address if it is in memory. */
static bool recover(const struct hop *hop, unsigned int column, u64 *word)
{
	s32 operand = hop->row->operand[column];

	*hop->u->code.budget -= COLUMN_COST;
	*word = hop->cfa + operand;
	switch (hop->row->recovery[column]) {
	case LBR_CS_AT_OFFSET:
	case LBR_CS_IS_OFFSET:
		return true;
	case LBR_CS_IN_REGISTER:
		return lbr_cs_register(hop->u, hop->frame, operand, word);
	case LBR_CS_AT_EXPRESSION:
	case LBR_CS_IS_EXPRESSION:
		return lbr_cs_evaluate(hop->u, hop->frame, hop->table, operand, &hop->cfa, word);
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
static bool is_already_restored(const struct hop *hop, unsigned int column, u64 address)
{
	u64 lowest = hop->frame->sp - LBR_CS_RED_ZONE;

	return column == LBR_CS_BP && hop->frame->caught &&
	       hop->row->recovery[column] == LBR_CS_AT_EXPRESSION &&
	       address - lowest >= hop->cfa - lowest;
}

static void restore_registers(const struct hop *hop, struct lbr_cs_frame *caller)
{
	unsigned long columns = hop->row->changed & ~BIT(LBR_CS_RETURN_COLUMN);

	for (; columns; columns &= columns - 1) {
		unsigned int column = __ffs(columns);
		u64 word;
		bool known = recover(hop, column, &word);

		if (!known || !is_already_restored(hop, column, word))
			lbr_cs_set_register(caller, column, word, known,
					    is_in_memory(hop->row, column));
	}
}

static bool find_return_address(const struct hop *hop, struct lbr_cs_frame *caller)
{
	const struct lbr_cs_frame *frame = hop->frame;
	bool on_rsp = !hop->row->cfa_expression && hop->row->cfa_register == LBR_CS_SP;

	caller->sp = hop->cfa;
	caller->slot = hop->cfa - 8;
	if (!recover(hop, LBR_CS_RETURN_COLUMN, &caller->ip))
		return false;
	/* vfork() has it in a register. Only a frame that was caught can be that empty. */
	if (!is_in_memory(hop->row, LBR_CS_RETURN_COLUMN))
		return hop->cfa > frame->sp || (hop->cfa == frame->sp && frame->caught);

	caller->slot = caller->ip;
	return (hop->cfa > frame->sp || (!on_rsp && lbr_cs_may_switch_stack(frame, hop->cfa))) &&
	       lbr_cs_read_stack(hop->u->code.memory, caller->slot, &caller->ip);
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

	if (caller->ip || frame->interrupted || caller->sp % 16)
		return false;
	lbr_cs_scan_begin(&scan, caller->sp, caller->sp + 8 * FORGOTTEN_WORDS, FORGOTTEN_WORDS);
	/* Until the mappings are listed, any large integer would pass for absent code. */
	while (lbr_cs_scan_return(u, &scan))
		if (lbr_cs_region(u->code.memory, scan.word - 1)->kind != LBR_CS_REGION_UNKNOWN)
			return false;
	/* The scan may end early with the stack's mapping, but not with the budget. */
	return *u->code.budget > 0;
}

enum lbr_cs_confidence lbr_cs_by_table(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				       struct lbr_cs_candidate *found)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, lbr_cs_place(frame));
	struct lbr_cs_found_row row;
	struct hop hop = { u, frame, region->table, &row.row };

	if (frame->planted || !hop.table ||
	    !lbr_cs_find_row(hop.table, lbr_cs_place(frame) - region->bias, u->code.budget, &row) ||
	    !(row.row.changed & BIT(LBR_CS_RETURN_COLUMN)))
		return LBR_CS_NONE;
	if (loads_context(&row.row)) {
		u->code.context_load = frame->ip;
		return LBR_CS_NONE;
	}

	lbr_cs_begin_caller(frame, found);
	if (row.row.recovery[LBR_CS_RETURN_COLUMN] == LBR_CS_UNDEFINED) {
		found->role = LBR_CS_NO_CALLER;
		return LBR_CS_CERTAIN;
	}
	if (!find_cfa(&hop) || !find_return_address(&hop, &found->caller))
		return LBR_CS_NONE;
	/* A table that describes no prologue is written by hand, and may not fit every call. */
	if (!row.is_first && is_called_from_zero(u, frame, &found->caller)) {
		found->role = LBR_CS_NO_CALLER;
		return LBR_CS_LIKELY;
	}
	restore_registers(&hop, &found->caller);

	/* Only the code tells whether libgcc has begun to overwrite the frame, for one. */
	if (lbr_cs_check(u, found))
		return row.rewrites_frame ||
		       (!lbr_cs_is_frameless_row(&row.row) && lbr_cs_is_at_return(u, frame)) ?
		       LBR_CS_PLAUSIBLE : LBR_CS_CERTAIN;
	/* Code that is not even in the page cache: trust the table. */
	if (found->check == LBR_CS_CHECK_ABSENT &&
	    lbr_cs_is_file(lbr_cs_region(u->code.memory, found->caller.ip - 1))) {
		found->check = LBR_CS_CHECK_PASSED;
		return LBR_CS_LIKELY;
	}
	return LBR_CS_NONE;
}
