// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>
#include <linux/string.h>

#include "unwind/x86/reader.h"

#define MOVE_COST	150
#define LOOK_BEHIND	24U

/* Append to the window as much of the page at @address as fits. */
static bool append(struct lbr_cs_code *code, u64 address)
{
	unsigned int size = min(LBR_CS_WINDOW - code->size,
				LBR_CS_PAGE_SIZE - lbr_cs_page_offset(address));

	if (!(lbr_cs_page(code->memory, address) & LBR_CS_PAGE_EXECUTABLE) ||
	    !lbr_cs_read(code->memory, address, code->window + code->size, size))
		return false;
	code->size += size;
	return true;
}

static void move_window(struct lbr_cs_code *code, u64 address)
{
	*code->budget -= MOVE_COST;
	code->start = address;
	code->size = 0;
	if (append(code, address) && code->size < LBR_CS_WINDOW)
		append(code, address + code->size);
	code->usable = code->size == LBR_CS_WINDOW ? code->size - LBR_CS_MAX_INSN : code->size;
}

/* Decode the instruction at @address, for one step. */
bool lbr_cs_fetch(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn)
{
	const u8 *bytes;

	if (!lbr_cs_spend(code, LBR_CS_STEP_COST))
		return false;
	if (address - code->start >= code->usable)
		move_window(code, address);

	bytes = code->window + (address - code->start);
	lbr_cs_decode(bytes, insn);
	*code->budget -= LBR_CS_INSN_BYTE_COST * insn->length;
	if (address - code->start + insn->length <= code->size)
		return bytes[0] || bytes[1];	/* zeroes decode, but are never code */

	code->missed |= !lbr_cs_page(code->memory, code->start + code->size);
	return false;
}

bool lbr_cs_code_is(struct lbr_cs_code *code, u64 address, const char *bytes, size_t size)
{
	u64 offset = address - code->start;
	size_t i;

	if (offset >= code->usable || offset + size > code->size) {
		/* Other patterns lie a little before and after this one. */
		offset = min(LOOK_BEHIND, lbr_cs_page_offset(address));
		move_window(code, address - offset);
	}
	if (offset + size > code->size)
		return false;
	for (i = 0; i < size; i++)
		if (code->window[offset + i] != (u8)bytes[i])
			return false;
	return true;
}

bool lbr_cs_is_generated(struct lbr_cs_code *code, u64 address)
{
	u8 kind = lbr_cs_region(code->memory, address)->kind;

	return kind == LBR_CS_REGION_GENERATED || kind == LBR_CS_REGION_ANONYMOUS;
}

/*
 * Copy @size bytes of code within one page, and @margin bytes on either side.
 * A margin that cannot be read is zero.
 */
bool lbr_cs_copy_around(struct lbr_cs_code *code, u64 address, u8 *bytes, size_t size,
			size_t margin)
{
	if (!lbr_cs_spend(code, 2 * size) ||
	    !(lbr_cs_page(code->memory, address) & LBR_CS_PAGE_EXECUTABLE))
		return false;
	if (lbr_cs_read(code->memory, address - margin, bytes, size + 2 * margin))
		return true;
	memset(bytes, 0, size + 2 * margin);
	return lbr_cs_read(code->memory, address, bytes + margin, size);
}
