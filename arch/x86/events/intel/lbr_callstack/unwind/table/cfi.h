/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF call frame information: from an offset in a file to its row. Any context. */
#ifndef LBR_CS_UNWIND_CFI_H
#define LBR_CS_UNWIND_CFI_H

#include "unwind/table/stream.h"
#include "unwind/table/table.h"
#include "unwind/unwind.h"

/* Columns are numbered as enum lbr_cs_reg, and then these. */
#define LBR_CS_RETURN_COLUMN	LBR_CS_NR_REGS
#define LBR_CS_NR_COLUMNS	(LBR_CS_NR_REGS + 1)
#define LBR_CS_NO_COLUMN	LBR_CS_NR_COLUMNS

/* Where the caller's value of a register is. */
enum lbr_cs_recovery {
	LBR_CS_UNDEFINED,
	LBR_CS_AT_OFFSET,	/* in memory, at the CFA plus the operand */
	LBR_CS_IS_OFFSET,	/* it is that address itself */
	LBR_CS_IN_REGISTER,	/* the operand's */
	LBR_CS_AT_EXPRESSION,	/* the operand is the expression's offset in .eh_frame */
	LBR_CS_IS_EXPRESSION,
};

/**
 * struct lbr_cs_row - how to find the caller's registers
 * @changed: a bit for each column that has a recovery. The others keep their value.
 * @cfa_offset: added to @cfa_register
 * @cfa_expression: if not 0, the offset of an expression that gives the CFA instead
 * @cfa_register: a column
 * @recovery: an enum lbr_cs_recovery for each column, and one for those that are ignored
 * @operand: likewise
 */
struct lbr_cs_row {
	u32 changed;
	s32 cfa_offset;
	u32 cfa_expression;
	u8 cfa_register;
	u8 recovery[LBR_CS_NR_COLUMNS + 1];
	s32 operand[LBR_CS_NR_COLUMNS + 1];
};

/**
 * struct lbr_cs_found_row - a row, and how far it holds
 * @row: the row
 * @before: bytes of code before the address that it also holds for
 * @after: bytes from the address on
 * @from_start: bytes from the function's start to the address
 * @rewrites_frame: the function is one of libgcc's ways into an exception's handler
 */
struct lbr_cs_found_row {
	struct lbr_cs_row row;
	u64 before, after, from_start;
	bool rewrites_frame;
};

/**
 * struct lbr_cs_fde - one function's description, with its CIE
 * @start: where the function is linked
 * @size: of its code
 * @code_factor: scales advances
 * @data_factor: scales offsets
 * @encoding: of pointers
 * @has_usual_cie: so that @initial is not filled in
 * @initial: the CIE's instructions
 * @instructions: the FDE's
 */
struct lbr_cs_fde {
	u64 start, size;
	u64 code_factor, data_factor;
	u8 encoding;
	bool has_usual_cie;
	struct lbr_cs_stream initial, instructions;
};

static inline u8 lbr_cs_column(u64 dwarf_number)
{
	static const u8 columns[] = {
		LBR_CS_AX, LBR_CS_DX, LBR_CS_CX, LBR_CS_BX, LBR_CS_SI, LBR_CS_DI, LBR_CS_BP,
		LBR_CS_SP, LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11, LBR_CS_R12, LBR_CS_R13,
		LBR_CS_R14, LBR_CS_R15, LBR_CS_RETURN_COLUMN,
	};

	if (dwarf_number >= LBR_CS_NR_COLUMNS)
		return LBR_CS_NO_COLUMN;
	return columns[array_index_nospec(dwarf_number, LBR_CS_NR_COLUMNS)];
}

static inline bool lbr_cs_is_frameless_row(const struct lbr_cs_row *row)
{
	return !row->cfa_expression && row->cfa_register == LBR_CS_SP && row->cfa_offset == 8;
}

/*
 * Whether the row gives its function a frame from the first byte on. Such a table may cover a
 * whole file of assembly with one row, as LuaJIT's does, and is then wrong in its leaf helpers.
 */
static inline bool lbr_cs_lacks_prologue(const struct lbr_cs_found_row *found)
{
	return found->before == found->from_start && !lbr_cs_is_frameless_row(&found->row) &&
	       found->row.recovery[LBR_CS_RETURN_COLUMN] != LBR_CS_UNDEFINED;
}

/* .eh_frame from @offset on. */
static inline struct lbr_cs_stream lbr_cs_table_stream(const struct lbr_cs_table *table, u64 offset)
{
	struct lbr_cs_stream stream = { table->frames, table->frames + table->frames_size };

	lbr_cs_stream_skip(&stream, offset);
	return stream;
}

bool lbr_cs_open_fde(const struct lbr_cs_table *table, u64 offset, struct lbr_cs_fde *fde);

/* The row for the code at @offset in the file. Takes its cost from @budget. */
bool lbr_cs_find_row(const struct lbr_cs_table *table, u64 offset, int *budget,
		     struct lbr_cs_found_row *found);

#endif
