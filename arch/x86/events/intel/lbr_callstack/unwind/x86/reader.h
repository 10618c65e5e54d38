/* SPDX-License-Identifier: GPL-2.0 */
/* Fetch instructions from user memory, within the sample's budget. */
#ifndef LBR_CS_UNWIND_READER_H
#define LBR_CS_UNWIND_READER_H

#include <linux/types.h>

#include "unwind/memory.h"
#include "unwind/x86/decode.h"

/* What it costs to decode and follow one instruction, and each of its bytes. */
#define LBR_CS_STEP_COST	195
#define LBR_CS_INSN_BYTE_COST	20
#define LBR_CS_WINDOW		128

/**
 * struct lbr_cs_code - a reader of code
 * @memory: where the code is
 * @budget: the sample's
 * @reserve: the part of that which is kept for frames that need no search
 * @floor: what the current method must leave; 0 if it is a cheap one
 * @missed: code was needed that cannot be read
 * @start: the address of @window
 * @size: valid bytes in @window
 * @usable: an instruction can be decoded at offsets below this
 * @window: a copy of the code that was last used
 */
struct lbr_cs_code {
	struct lbr_cs_memory *memory;
	int *budget;
	int reserve, floor;
	bool missed;
	u64 start;
	unsigned int size;
	unsigned int usable;
	u8 window[LBR_CS_WINDOW + LBR_CS_DECODE_BYTES];
};

static inline void lbr_cs_code_begin(struct lbr_cs_code *code, struct lbr_cs_memory *memory,
				     int *budget)
{
	code->memory = memory;
	code->budget = budget;
	code->reserve = *budget / 8;
	code->floor = 0;
	code->missed = false;
	code->usable = 0;
}

/* Pay for a piece of a search, or refuse it. */
static inline bool lbr_cs_spend(struct lbr_cs_code *code, int cost)
{
	if (*code->budget < code->floor)
		return false;
	*code->budget -= cost;
	return true;
}

static inline unsigned int lbr_cs_page_offset(u64 address)
{
	return address % LBR_CS_PAGE_SIZE;
}

bool lbr_cs_fetch(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn);
bool lbr_cs_code_is(struct lbr_cs_code *code, u64 address, const char *bytes, size_t size);
bool lbr_cs_is_generated(struct lbr_cs_code *code, u64 address);
bool lbr_cs_copy_around(struct lbr_cs_code *code, u64 address, u8 *bytes, size_t size,
			size_t margin);

/* Whether the bytes of a string literal lie at @address. */
#define lbr_cs_matches(code, address, literal) \
	lbr_cs_code_is(code, address, literal, sizeof(literal) - 1)

#endif
