// SPDX-License-Identifier: GPL-2.0
/*
 * A uprobe replaces the first byte of an instruction with int3. Prologues have
 * few shapes, so there the following bytes tell what it was. Elsewhere they do
 * not, and another path must be found.
 */
#include "unwind/x86/uprobe.h"

#define INT3		0xcc
#define REP		0xf3
#define REX_B		0x41
#define REX_W		0x48
#define PUSH_BX		0x53
#define PUSH_BP		0x55
#define CALL_SIZE	5

static u8 likely_first_byte(const u8 *rest)
{
	if (rest[0] == 0x0f && rest[1] == 0x1e)				/* endbr64 */
		return REP;
	if ((rest[0] & 0xf1) == 0x81 || rest[0] == 0x39)		/* sub, mov, lea, cmp */
		return REX_W;
	if (rest[0] >= 0x54 && rest[0] <= 0x57)				/* push %r12 to %r15 */
		return REX_B;
	if (rest[0] == PUSH_BX || rest[0] == REX_B)
		return PUSH_BP;
	if (rest[0] == REX_W && rest[1] == 0x89)			/* a move into %rbp */
		return (rest[2] & 0xc7) == 0xc5 ? PUSH_BP : PUSH_BX;
	return rest[0] == REX_W ? PUSH_BX : INT3;
}

/* Decode the likely original of a probed instruction at @address. */
bool lbr_cs_guess_probed(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn)
{
	u8 bytes[LBR_CS_DECODE_BYTES] = {};

	if (!(lbr_cs_page(code->memory, address) & LBR_CS_PAGE_ANONYMOUS) ||
	    !lbr_cs_read(code->memory, address, bytes, LBR_CS_MAX_INSN) || bytes[0] != INT3 ||
	    lbr_cs_region(code->memory, address)->kind == LBR_CS_REGION_GENERATED)
		return false;
	bytes[0] = likely_first_byte(bytes + 1);
	lbr_cs_decode(bytes, insn);
	return insn->op != LBR_CS_OP_STOP;
}

/* If @insn at @address begins a probe's call, make it the nop that the two replaced. */
void lbr_cs_skip_probe_call(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn)
{
	const unsigned int size = LBR_CS_PROBE_LEA_SIZE + CALL_SIZE;
	struct lbr_cs_insn call;

	/* The callee opens a page, and undoes the lea when it returns. */
	if ((lbr_cs_page(code->memory, address) & LBR_CS_PAGE_ANONYMOUS) &&
	    lbr_cs_matches(code, address, LBR_CS_PROBE_CALL) &&
	    lbr_cs_fetch(code, address + LBR_CS_PROBE_LEA_SIZE, &call) &&
	    !lbr_cs_page_offset(address + size + call.imm))
		*insn = (struct lbr_cs_insn){ .op = LBR_CS_OP_NOP, .length = size };
}
