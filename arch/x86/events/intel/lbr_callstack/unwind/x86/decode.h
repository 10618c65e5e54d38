/* SPDX-License-Identifier: GPL-2.0 */
/* Decode one 64-bit instruction into the few effects that unwinding needs. */
#ifndef LBR_CS_UNWIND_DECODE_H
#define LBR_CS_UNWIND_DECODE_H

#include <linux/types.h>

#include "unwind/unwind.h"

#define LBR_CS_MAX_INSN		15
/* The decoder may look at this many bytes before it finds too many. */
#define LBR_CS_DECODE_BYTES	40

/* What the base of a memory operand can be, besides a register. */
#define LBR_CS_BASE_IP		LBR_CS_NR_REGS
#define LBR_CS_BASE_OTHER	(LBR_CS_NR_REGS + 1)	/* indexed, absolute or segmented */

/* Data moves are named only if they are 64 bits wide. */
enum lbr_cs_op {
	LBR_CS_OP_OTHER,		/* changes only the registers in @clobbers */
	LBR_CS_OP_NOP,
	LBR_CS_OP_ENDBR,
	LBR_CS_OP_MOVE,			/* reg = rm */
	LBR_CS_OP_STORE,		/* rm = reg */
	LBR_CS_OP_ADDRESS,		/* reg = the address of rm */
	LBR_CS_OP_CONSTANT,		/* reg = imm */
	LBR_CS_OP_ADD,			/* rm += imm */
	LBR_CS_OP_PUSH,			/* rm */
	LBR_CS_OP_PUSH_CONSTANT,	/* imm */
	LBR_CS_OP_POP,			/* into rm */
	LBR_CS_OP_LEAVE,
	LBR_CS_OP_SYSCALL,
	/* From here on, the next instruction need not be the one that follows. */
	LBR_CS_OP_CALL,			/* by imm */
	LBR_CS_OP_CALL_INDIRECT,	/* to rm */
	LBR_CS_OP_JUMP,			/* by imm */
	LBR_CS_OP_JUMP_INDIRECT,	/* to rm */
	LBR_CS_OP_BRANCH,		/* by imm, or not */
	LBR_CS_OP_RETURN,		/* and drop imm bytes */
	LBR_CS_OP_STOP,			/* traps, far transfers and invalid opcodes */
};

/**
 * struct lbr_cs_insn - a decoded instruction
 * @imm: its immediate, sign-extended
 * @disp: the displacement of a memory operand
 * @clobbers: a bit for each general register that it names or implies as an
 *	output. Pushes, pops, calls and returns do not count the stack pointer.
 * @length: in bytes
 * @op: an enum lbr_cs_op
 * @opcode: the last opcode byte
 * @reg: the register operand
 * @rm: the other operand's register, or its base if @memory
 * @memory: whether the other operand lies in memory
 */
struct lbr_cs_insn {
	s64 imm;
	s32 disp;
	u16 clobbers;
	u8 length;
	u8 op;
	u8 opcode;
	u8 reg;
	u8 rm;
	bool memory;
};

/*
 * @bytes has LBR_CS_DECODE_BYTES readable bytes. What cannot be decoded is a
 * LBR_CS_OP_STOP of one byte.
 */
void lbr_cs_decode(const u8 *bytes, struct lbr_cs_insn *insn);

#endif
