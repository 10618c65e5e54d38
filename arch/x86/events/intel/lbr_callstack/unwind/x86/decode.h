/* SPDX-License-Identifier: GPL-2.0 */
/* Decode one 64-bit instruction into the few effects that unwinding needs. */
#ifndef LBR_CS_UNWIND_DECODE_H
#define LBR_CS_UNWIND_DECODE_H

#include <linux/types.h>

#include "unwind/unwind.h"
#include "unwind/x86/op.h"

#define LBR_CS_MAX_INSN		15
/* The decoder may look at this many bytes before it finds too many. */
#define LBR_CS_DECODE_BYTES	40

/* What the base of a memory operand can be, besides a register. */
#define LBR_CS_BASE_IP		LBR_CS_NR_REGS
#define LBR_CS_BASE_OTHER	(LBR_CS_NR_REGS + 1)	/* indexed, absolute or segmented */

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
