// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "unwind/x86/callsite.h"

#define LONGEST_CALL	8	/* REX, opcode, ModRM, SIB and a displacement */
#define DIRECT_CALL	5
#define LIKELY_REACH	(64 << 20)
#define STUB_INSNS	8

/* Bytes that cannot be read stay zero, which no call starts with. */
static bool read_before(struct lbr_cs_memory *memory, u64 address, u8 *bytes)
{
	unsigned int size = lbr_cs_page_offset(address - 1) + 1;

	if (!(lbr_cs_page(memory, address - 1) & LBR_CS_PAGE_EXECUTABLE))
		return false;
	if (lbr_cs_read(memory, address - LONGEST_CALL, bytes, LONGEST_CALL))
		return true;
	memset(bytes, 0, LONGEST_CALL);
	return size < LONGEST_CALL &&
	       lbr_cs_read(memory, address - size, bytes + LONGEST_CALL - size, size);
}

/* The length of the "call r/m" that ends at @end, or 0. */
static unsigned int indirect_call_length(const u8 *end)
{
	unsigned int length;

	for (length = 2; length < LONGEST_CALL; length++) {
		const u8 *call = end - length;
		u8 mod = call[1] >> 6, base = call[1] & 7;
		bool sib = mod != 3 && base == 4;
		unsigned int displacement = mod == 1;

		if (call[0] != 0xff || (call[1] & 0x38) != 0x10 || (sib && length == 2))
			continue;
		if (mod == 2 || (mod == 0 && (sib ? call[2] & 7 : base) == 5))
			displacement = 4;
		if (length == 2 + sib + displacement)
			return length + (call[-1] == 0x41 || (sib && (call[-1] | 1) == 0x43));
	}
	return 0;
}

enum lbr_cs_call_kind lbr_cs_call_before(struct lbr_cs_memory *memory, u64 return_address,
					 struct lbr_cs_call *call)
{
	u8 bytes[LONGEST_CALL], *end = bytes + LONGEST_CALL;
	unsigned int indirect = 0;
	s32 distance;

	*call = (struct lbr_cs_call){ .from = return_address };
	if (!read_before(memory, return_address, bytes))
		return LBR_CS_NO_CALL;

	/* Read backward, the bytes can be both. Few direct calls go far. */
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	if (end[-DIRECT_CALL] != 0xe8 || distance > LIKELY_REACH || distance < -LIKELY_REACH)
		indirect = indirect_call_length(end);
	if (indirect) {
		call->from -= indirect;
		return LBR_CS_INDIRECT_CALL;
	}
	if (end[-DIRECT_CALL] != 0xe8)
		return LBR_CS_NO_CALL;
	call->from -= DIRECT_CALL;
	call->to = return_address + distance;
	return LBR_CS_DIRECT_CALL;
}

bool lbr_cs_follows_call(struct lbr_cs_code *code, u64 address)
{
	struct lbr_cs_call call;

	return lbr_cs_call_before(code->memory, address, &call) != LBR_CS_NO_CALL;
}

/* The target of a call or jump through a global pointer, or 0. */
u64 lbr_cs_jump_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	u64 target;

	if (insn->memory && insn->rm == LBR_CS_BASE_IP &&
	    lbr_cs_read(code->memory, next + insn->disp, &target, sizeof(target)))
		return target;
	return 0;
}

/* Where the call before @return_address goes, or 0 if the code does not say. */
u64 lbr_cs_callee(struct lbr_cs_code *code, u64 return_address)
{
	struct lbr_cs_insn insn;
	struct lbr_cs_call call;

	if (lbr_cs_call_before(code->memory, return_address, &call) != LBR_CS_INDIRECT_CALL)
		return call.to;
	if (return_address - call.from != 6 || !lbr_cs_fetch(code, call.from, &insn))
		return 0;
	return lbr_cs_jump_pointer(code, &insn, return_address);
}

/* Follow the PLT, and wrappers that jump on without touching the stack. */
u64 lbr_cs_skip_stubs(struct lbr_cs_code *code, u64 entry)
{
	struct lbr_cs_insn insn;
	u64 ip = entry;
	int i;

	for (i = 0; i < STUB_INSNS && lbr_cs_fetch(code, ip, &insn); i++) {
		ip += insn.length;
		if (insn.op == LBR_CS_OP_JUMP)
			ip += insn.imm;
		else if (insn.op == LBR_CS_OP_JUMP_INDIRECT)
			ip = lbr_cs_jump_pointer(code, &insn, ip);
		else if (insn.op < LBR_CS_OP_PUSH && !(insn.clobbers & BIT(LBR_CS_SP)))
			continue;
		else
			break;
		if (!ip)
			break;
		entry = ip;
	}
	return entry;
}
