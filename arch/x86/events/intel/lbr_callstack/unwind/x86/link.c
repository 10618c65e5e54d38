// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/link.h"

#define LINK_SIZE	7
/* From a link's end to its call's. */
#define REACH		24
#define SEARCH_COST	400
#define MOV_TO_REGISTER	0x8b

static bool is_link_before(const u8 *end)
{
	const u8 *move = end - 3, *store;
	u8 base = move[2] & 7;

	if (move[1] != MOV_TO_REGISTER || (move[0] | 1) != 0x49 || (move[2] & 0xf8) != 0xe8)
		return false;
	/* These bases take a SIB byte, or a displacement of zero. */
	store = move - (base == LBR_CS_SP || base == LBR_CS_BP ? 4 : 3);
	return (store[0] & ~4) == move[0] && store[1] == 0x89 &&
	       (store[2] & 0xc7) == (base == LBR_CS_BP ? 0x40 | base : base);
}

bool lbr_cs_ends_link(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	u8 bytes[LINK_SIZE];

	return insn->reg == LBR_CS_BP && insn->opcode == MOV_TO_REGISTER && !insn->memory &&
	       lbr_cs_read(code->memory, next - LINK_SIZE, bytes, LINK_SIZE) &&
	       is_link_before(bytes + LINK_SIZE);
}

/* The end of the last link shortly before @address, or 0. */
static u64 find_link(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[LINK_SIZE + REACH];
	int distance;

	*code->budget -= SEARCH_COST;
	if (!lbr_cs_read(code->memory, address - sizeof(bytes), bytes, sizeof(bytes)))
		return 0;
	for (distance = 0; distance <= REACH; distance++)
		if (is_link_before(bytes + sizeof(bytes) - distance))
			return address - distance;
	return 0;
}

/* Whether a link leads to @goal: with its call as the last step if @called, or else before it. */
static bool link_leads_to(struct lbr_cs_code *code, u64 goal, bool called)
{
	u64 ip = find_link(code, goal);
	struct lbr_cs_insn insn;

	while (ip && ip < goal && lbr_cs_fetch(code, ip, &insn)) {
		ip += insn.length;
		if (insn.op == LBR_CS_OP_CALL || insn.op == LBR_CS_OP_CALL_INDIRECT)
			return called && ip == goal;
		/* A branch picks one of two calls. */
		if (insn.op == LBR_CS_OP_BRANCH && insn.imm > 0 && ip + insn.imm <= goal)
			ip += insn.imm;
		else if (insn.op >= LBR_CS_OP_PUSH && insn.op != LBR_CS_OP_BRANCH)
			return false;
	}
	return !called && ip == goal;
}

bool lbr_cs_is_within_link(struct lbr_cs_code *code, u64 ip)
{
	return link_leads_to(code, ip, false);
}

bool lbr_cs_follows_linked_call(struct lbr_cs_code *code, u64 return_address)
{
	return link_leads_to(code, return_address, true);
}
