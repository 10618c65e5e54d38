/* SPDX-License-Identifier: GPL-2.0 */
/* The decoder's tables. Each entry is one word, made of the fields below. */
#ifndef LBR_CS_UNWIND_OPCODES_H
#define LBR_CS_UNWIND_OPCODES_H

#include <linux/types.h>

/* Bits 0 to 7: implied outputs among the first eight registers. */
#define OPC_IMPLIED		0x000000ff

#define OPC_IMM			0x00000700
#define OPC_IMM_8		0x00000100	/* the fixed sizes count bytes */
#define OPC_IMM_16		0x00000200
#define OPC_IMM_24		0x00000300
#define OPC_IMM_32		0x00000400
#define OPC_IMM_OPERAND		0x00000500	/* 16 or 32 bits */
#define OPC_IMM_FULL		0x00000600	/* 16, 32 or 64 bits */
#define OPC_IMM_ADDRESS		0x00000700	/* 32 or 64 bits */

#define OPC_MODRM		0x00000800
#define OPC_REG_IN_OPCODE	0x00001000	/* it becomes the rm operand */
#define OPC_WRITES_REG		0x00002000
#define OPC_WRITES_RM		0x00004000
#define OPC_WRITES_VVVV		0x00008000
#define OPC_BYTE		0x00010000	/* without REX, registers 4 to 7 are ah to bh */
#define OPC_WIDE		0x00020000	/* its operation holds only with REX.W */
#define OPC_IRREGULAR		0x00040000	/* depends on ModRM.reg or on a prefix */
#define OPC_PREFIX		0x00080000
#define OPC_ESCAPE		0x00100000	/* to another map */

/* The top byte is an enum lbr_cs_op. */
#define OPC_OP_SHIFT		24
#define OPC_OP(name)		(LBR_CS_OP_##name << OPC_OP_SHIFT)

/* As numbered by VEX and EVEX, but for the last. */
enum lbr_cs_map {
	LBR_CS_MAP_PLAIN,
	LBR_CS_MAP_0F,
	LBR_CS_MAP_0F38,
	LBR_CS_MAP_0F3A,
	LBR_CS_MAP_VECTOR_0F,
	LBR_CS_NR_MAPS
};

extern const u32 lbr_cs_opcodes[LBR_CS_NR_MAPS][256];
/* What every entry of a map has in addition. */
extern const u32 lbr_cs_map_forms[LBR_CS_NR_MAPS];
/* Opcodes 0xf6 and 0xf7, then 0xfe and 0xff, by ModRM.reg. */
extern const u32 lbr_cs_unary_group[8], lbr_cs_transfer_group[8];

#endif
