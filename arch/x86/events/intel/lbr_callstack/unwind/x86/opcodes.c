// SPDX-License-Identifier: GPL-2.0
/*
 * The opcode maps of 64-bit mode. They give the length of every valid
 * instruction, but do not tell every invalid one.
 */
#include "unwind/unwind.h"
#include "unwind/x86/op.h"
#include "unwind/x86/opcodes.h"

#define AX	BIT(LBR_CS_AX)
#define CX	BIT(LBR_CS_CX)
#define DX	BIT(LBR_CS_DX)
#define BX	BIT(LBR_CS_BX)
#define SP	BIT(LBR_CS_SP)
#define BP	BIT(LBR_CS_BP)
#define SI	BIT(LBR_CS_SI)
#define DI	BIT(LBR_CS_DI)

#define I8	OPC_IMM_8
#define IZ	OPC_IMM_OPERAND
#define BYTE	OPC_BYTE
#define ODD	OPC_IRREGULAR
#define MODRM	OPC_MODRM
#define TO_REG	(OPC_MODRM | OPC_WRITES_REG)
#define TO_RM	(OPC_MODRM | OPC_WRITES_RM)
#define TO_OPC	(OPC_REG_IN_OPCODE | OPC_WRITES_RM)
#define STOP	OPC_OP(STOP)

const u32 lbr_cs_map_forms[LBR_CS_NR_MAPS] = {
	[LBR_CS_MAP_0F38] = MODRM,
	[LBR_CS_MAP_0F3A] = MODRM | I8,
	[LBR_CS_MAP_VECTOR_0F] = MODRM,
};

const u32 lbr_cs_opcodes[LBR_CS_NR_MAPS][256] = {
	[LBR_CS_MAP_PLAIN] = {
		/* add, or, adc, sbb, and, sub, xor and cmp */
		[0x00] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x04] = AX | I8, AX | IZ, STOP, STOP,
		[0x08] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x0c] = AX | I8, AX | IZ, STOP, OPC_ESCAPE,
		[0x10] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x14] = AX | I8, AX | IZ, STOP, STOP,
		[0x18] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x1c] = AX | I8, AX | IZ, STOP, STOP,
		[0x20] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x24] = AX | I8, AX | IZ, OPC_PREFIX, STOP,
		[0x28] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x2c] = AX | I8, AX | IZ, OPC_PREFIX, STOP,
		[0x30] = TO_RM | BYTE, TO_RM, TO_REG | BYTE, TO_REG,
		[0x34] = AX | I8, AX | IZ, OPC_PREFIX, STOP,
		[0x38] = MODRM, MODRM, MODRM, MODRM, I8, IZ, OPC_PREFIX, STOP,
		[0x40 ... 0x4f] = OPC_PREFIX,
		[0x50 ... 0x57] = OPC_REG_IN_OPCODE | OPC_OP(PUSH),
		[0x58 ... 0x5f] = TO_OPC | OPC_OP(POP),
		[0x60] = STOP, STOP, OPC_ESCAPE, TO_REG,
		[0x64 ... 0x67] = OPC_PREFIX,
		[0x68] = IZ | OPC_OP(PUSH_CONSTANT), TO_REG | IZ,
		[0x6a] = I8 | OPC_OP(PUSH_CONSTANT), TO_REG | I8,
		[0x6c ... 0x6f] = STOP,
		[0x70 ... 0x7f] = I8 | OPC_OP(BRANCH),
		[0x80] = TO_RM | BYTE | I8 | ODD, TO_RM | IZ | ODD, STOP, TO_RM | I8 | ODD,
		[0x84] = MODRM, MODRM, TO_RM | TO_REG | BYTE, TO_RM | TO_REG,
		[0x88] = TO_RM | BYTE, TO_RM | OPC_WIDE | OPC_OP(STORE),
		[0x8a] = TO_REG | BYTE, TO_REG | OPC_WIDE | OPC_OP(MOVE),
		[0x8c] = TO_RM, TO_REG | OPC_WIDE | OPC_OP(ADDRESS), MODRM, TO_RM | ODD,
		[0x90] = TO_OPC | AX | ODD,
		[0x91 ... 0x97] = TO_OPC | AX,
		[0x98] = AX, DX, STOP, 0, OPC_OP(PUSH), OPC_OP(POP), 0, AX,
		[0xa0 ... 0xa1] = AX | OPC_IMM_ADDRESS,
		[0xa2 ... 0xa3] = OPC_IMM_ADDRESS,
		[0xa4 ... 0xa7] = CX | SI | DI,
		[0xa8] = I8, IZ, CX | DI, CX | DI, AX | CX | SI, AX | CX | SI, CX | DI, CX | DI,
		[0xb0 ... 0xb7] = TO_OPC | BYTE | I8,
		[0xb8 ... 0xbf] = TO_OPC | OPC_IMM_FULL | ODD,
		[0xc0] = TO_RM | BYTE | I8, TO_RM | I8,
		[0xc2] = OPC_IMM_16 | OPC_OP(RETURN), OPC_OP(RETURN), OPC_ESCAPE, OPC_ESCAPE,
		[0xc6] = TO_RM | BYTE | I8 | ODD, TO_RM | IZ | ODD,
		[0xc8] = SP | BP | OPC_IMM_24, BP | OPC_OP(LEAVE), OPC_IMM_16 | STOP, STOP,
		[0xcc] = STOP, AX | I8, STOP, STOP,
		[0xd0] = TO_RM | BYTE, TO_RM, TO_RM | BYTE, TO_RM, STOP, STOP, STOP, AX,
		[0xd8 ... 0xde] = MODRM,
		[0xdf] = MODRM | AX,
		[0xe0 ... 0xe3] = CX | I8 | OPC_OP(BRANCH),
		[0xe4 ... 0xe7] = I8 | STOP,
		[0xe8] = OPC_IMM_32 | OPC_OP(CALL), OPC_IMM_32 | OPC_OP(JUMP),
		[0xea] = STOP, I8 | OPC_OP(JUMP), STOP, STOP, STOP, STOP,
		[0xf0] = OPC_PREFIX, STOP, OPC_PREFIX, OPC_PREFIX, STOP, 0,
		[0xf6] = MODRM | BYTE | ODD, MODRM | ODD,
		[0xfe] = MODRM | BYTE | ODD, MODRM | ODD,
	},
	[LBR_CS_MAP_0F] = {
		[0x00] = MODRM | ODD, MODRM | AX | CX | DX | ODD, TO_REG, TO_REG,
		[0x04] = STOP, AX | CX | OPC_OP(SYSCALL),
		[0x06 ... 0x0c] = STOP,
		[0x0d] = MODRM, 0, MODRM | I8,
		[0x10 ... 0x1d] = MODRM,
		[0x1e] = MODRM | ODD, MODRM | OPC_OP(NOP),
		[0x20 ... 0x27] = STOP,
		[0x28 ... 0x2b] = MODRM,
		[0x2c] = MODRM | ODD, MODRM | ODD, MODRM, MODRM,
		[0x30] = STOP, AX | DX, STOP, AX | DX,
		[0x34 ... 0x3f] = STOP,
		[0x40 ... 0x50] = TO_REG,
		[0x51 ... 0x6f] = MODRM,
		[0x70 ... 0x73] = MODRM | I8,
		[0x74] = MODRM, MODRM, MODRM, 0,
		[0x78 ... 0x7b] = STOP,
		[0x7c] = MODRM, MODRM, MODRM | ODD, MODRM,
		[0x80 ... 0x8f] = OPC_IMM_32 | OPC_OP(BRANCH),
		[0x90 ... 0x9f] = TO_RM | BYTE,
		[0xa0] = OPC_OP(PUSH), OPC_OP(POP), AX | BX | CX | DX, MODRM,
		[0xa4] = TO_RM | I8, TO_RM, MODRM, MODRM,
		[0xa8] = OPC_OP(PUSH), OPC_OP(POP), STOP, TO_RM,
		[0xac] = TO_RM | I8, TO_RM, MODRM | ODD, TO_REG,
		[0xb0] = TO_RM | BYTE | AX, TO_RM | AX, TO_REG, TO_RM,
		[0xb4 ... 0xb8] = TO_REG,
		[0xb9] = MODRM | STOP, MODRM | I8 | ODD, TO_RM,
		[0xbc ... 0xbf] = TO_REG,
		[0xc0] = TO_RM | TO_REG | BYTE, TO_RM | TO_REG, MODRM | I8, MODRM,
		[0xc4] = MODRM | I8, TO_REG | I8, MODRM | I8, TO_RM | AX | DX,
		[0xc8 ... 0xcf] = TO_OPC,
		[0xd0 ... 0xd6] = MODRM,
		[0xd7] = TO_REG,
		[0xd8 ... 0xfe] = MODRM,
		[0xff] = MODRM | STOP,
	},
	[LBR_CS_MAP_0F38] = {
		[0xf0] = TO_REG, ODD, TO_REG, OPC_WRITES_VVVV,
		[0xf5] = TO_REG, ODD | OPC_WRITES_VVVV, TO_REG,
		[0xfa ... 0xfb] = TO_REG,
	},
	[LBR_CS_MAP_0F3A] = {
		[0x14 ... 0x17] = TO_RM,
		[0x61] = CX,
		[0x63] = CX,
		[0xf0] = TO_REG,
	},
	[LBR_CS_MAP_VECTOR_0F] = {
		[0x2c ... 0x2d] = ODD,
		[0x50] = TO_REG,
		[0x70 ... 0x73] = I8,
		[0x78 ... 0x79] = ODD,
		[0x7e] = ODD,
		[0x93] = TO_REG,
		[0xc2] = I8,
		[0xc4] = I8, TO_REG | I8, I8,
		[0xd7] = TO_REG,
	},
};

const u32 lbr_cs_unary_group[8] = {
	IZ, IZ, TO_RM, TO_RM, AX | DX, AX | DX, AX | DX, AX | DX,
};

const u32 lbr_cs_transfer_group[8] = {
	TO_RM, TO_RM, OPC_OP(CALL_INDIRECT), STOP, OPC_OP(JUMP_INDIRECT), STOP, OPC_OP(PUSH), STOP,
};
