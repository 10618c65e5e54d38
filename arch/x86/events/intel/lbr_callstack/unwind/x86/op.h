/* SPDX-License-Identifier: GPL-2.0 */
/* The effects of instructions that unwinding tells apart. */
#ifndef LBR_CS_UNWIND_OP_H
#define LBR_CS_UNWIND_OP_H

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

#endif
