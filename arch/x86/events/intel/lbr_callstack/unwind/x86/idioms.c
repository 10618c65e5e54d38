// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/idioms.h"
#include "unwind/x86/link.h"

#define BELOW_OR_EQUAL	0x6
#define SHORT_JNE	0x75
#define PUSH_RBP	0x55
#define POP_REGISTER	0x58
#define PROBE_LOOP_SIZE	32

/* Behind a load of rsp, in HotSpot's stub for virtual threads: sub $16, %rsp; pop %rbp; ret */
#define ENTER_COPIED_FRAMES	"\x48\x83\xec\x10\x5d\xc3"

/* Go's functions begin "cmp 16(%r14), %rsp; jbe", to a call that has no frame. */
bool lbr_cs_is_stack_check(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	return (insn->opcode & 0xf) == BELOW_OR_EQUAL &&
	       lbr_cs_matches(code, next - insn->length - 3, "\x3b\x66\x10");
}

/* Compilers touch each page of a large frame, in a loop that ends "cmp %r11, %rsp; jne". */
bool lbr_cs_ends_probe_loop(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	return insn->opcode == SHORT_JNE && insn->imm < 0 && insn->imm >= -PROBE_LOOP_SIZE &&
	       lbr_cs_matches(code, next - 5, "\x4c\x39\xdc");
}

/* pause; lfence: what a retpoline's call pushes the address of. */
bool lbr_cs_is_speculation_trap(struct lbr_cs_code *code, u64 address)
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
	return insn->imm < 0 || insn->imm > 32 || !lbr_cs_is_speculation_trap(code, next);
}

bool lbr_cs_sets_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	bool stores = insn->op == LBR_CS_OP_STORE;
	u8 before[2];

	if ((!stores && insn->op != LBR_CS_OP_MOVE) || insn->memory ||
	    (stores ? insn->reg : insn->rm) != LBR_CS_SP ||
	    (stores ? insn->rm : insn->reg) != LBR_CS_BP)
		return false;
	/* V8 has a callee that pops its own return address, and then builds its caller's frame. */
	return lbr_cs_read(code->memory, next - insn->length - 2, before, sizeof(before)) &&
	       before[1] == PUSH_RBP && (before[0] & 0xf8) != POP_REGISTER;
}

bool lbr_cs_shows_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	/* In a file's realigned frame, only a copy of the return address lies there. */
	if (insn->op == LBR_CS_OP_LEAVE)
		return lbr_cs_is_generated(code, next);
	if (insn->op != LBR_CS_OP_MOVE)
		return false;
	if (insn->reg == LBR_CS_SP)
		return lbr_cs_matches(code, next, ENTER_COPIED_FRAMES);
	/* A function that links its callees' frames has one itself. */
	return lbr_cs_ends_link(code, insn, next);
}
