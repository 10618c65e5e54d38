// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/idioms.h"

#define SHORT_JNE	0x75
#define PUSH_RBP	0x55
#define POP_REGISTER	0x58
#define TEST		0x85
#define MOV_FROM_REGISTER 0x89
#define XCHG_WITH_AX	0x90
#define PROBE_LOOP_SIZE	32

/* mov $__NR_rt_sigreturn, %rax or %eax; syscall */
#define SIGRETURN_LONG	"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SIGRETURN_SHORT	"\xb8\x0f\x00\x00\x00\x0f\x05"

/* Compilers touch each page of a large frame, in a loop that ends "cmp %r11, %rsp; jne". */
bool lbr_cs_ends_probe_loop(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	return insn->opcode == SHORT_JNE && insn->imm < 0 && insn->imm >= -PROBE_LOOP_SIZE &&
	       lbr_cs_matches(code, next - 5, "\x4c\x39\xdc");
}

/* pause; lfence: what a retpoline's call pushes the address of. */
static bool is_speculation_trap(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xf3\x90\x0f\xae\xe8");
}

/*
 * Two kinds of call only push an address:
 *
 *	call 1f; 1: pop %rax			position-independent assembly
 *	call 1f; pause; lfence; ...; 1:		a retpoline
 *
 * But clang -Os also ends a function with a real call to the next one.
 */
bool lbr_cs_is_real_call(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	struct lbr_cs_insn target;

	if (!insn->imm)
		return lbr_cs_fetch(code, next, &target) &&
		       target.op != LBR_CS_OP_POP && target.op != LBR_CS_OP_RETURN &&
		       (target.rm != LBR_CS_SP || (target.op == LBR_CS_OP_ADD && target.imm < 0));
	return insn->imm < 0 || insn->imm > 32 || !is_speculation_trap(code, next);
}

bool lbr_cs_uses_result(struct lbr_cs_code *code, u64 address)
{
	struct lbr_cs_insn insn;

	if (!lbr_cs_fetch(code, address, &insn))
		return false;
	if (insn.opcode == TEST || insn.opcode == MOV_FROM_REGISTER)
		return insn.reg == LBR_CS_AX;
	return (insn.opcode & 0xf8) == XCHG_WITH_AX && insn.length <= 2 && insn.op != LBR_CS_OP_NOP;
}

bool lbr_cs_sets_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	bool stores = insn->op == LBR_CS_OP_STORE;
	u8 before[2];

	if ((!stores && insn->op != LBR_CS_OP_MOVE) || insn->memory ||
	    (stores ? insn->reg : insn->rm) != LBR_CS_SP ||
	    (stores ? insn->rm : insn->reg) != LBR_CS_BP)
		return false;
	/* A helper that has just popped its own return address builds its caller's frame. */
	return lbr_cs_read(code->memory, next - insn->length - 2, before, sizeof(before)) &&
	       before[1] == PUSH_RBP && (before[0] & 0xf8) != POP_REGISTER;
}

bool lbr_cs_takes_sp_from_record(struct lbr_cs_code *code, const struct lbr_cs_insn *insn,
				 u64 next)
{
	if (insn->op == LBR_CS_OP_ADDRESS)
		return insn->reg == LBR_CS_SP && insn->rm == LBR_CS_BP && insn->disp < 0;
	return insn->op == LBR_CS_OP_LEAVE || lbr_cs_matches(code, next - 3, "\x48\x89\xec\x5d") ||
	       lbr_cs_matches(code, next - 3, "\x48\x8b\xe5\x5d");
}

bool lbr_cs_jumps_through_stack(struct lbr_cs_code *code, u64 ip)
{
	struct lbr_cs_insn insn;
	u8 before[6];

	if (!lbr_cs_fetch(code, ip, &insn) || insn.op < LBR_CS_OP_JUMP ||
	    insn.op == LBR_CS_OP_BRANCH ||
	    !lbr_cs_read(code->memory, ip - sizeof(before), before, sizeof(before)))
		return false;
	return (before[5] & 0xf8) == 0x50 || before[1] == 0x68 ||	/* a register, a constant */
	       (before[0] == 0xff && before[1] == 0x35) ||		/* a global */
	       (before[3] == 0x89 && (before[4] & 0xc7) == 0x04 && before[5] == 0x24);
}

bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, SIGRETURN_LONG) ||
	       lbr_cs_matches(code, address, SIGRETURN_SHORT);
}

/* A sample can also find the stub at its system call, or inside that. */
bool lbr_cs_is_within_sigreturn(struct lbr_cs_code *code, u64 ip)
{
	u64 end = lbr_cs_matches(code, ip, "\x0f\x05") ? ip + 2 : ip;

	return lbr_cs_matches(code, end - (sizeof(SIGRETURN_LONG) - 1), SIGRETURN_LONG) ||
	       lbr_cs_matches(code, end - (sizeof(SIGRETURN_SHORT) - 1), SIGRETURN_SHORT);
}

u64 lbr_cs_skip_endbr(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xf3\x0f\x1e\xfa") ? address + 4 : address;
}
