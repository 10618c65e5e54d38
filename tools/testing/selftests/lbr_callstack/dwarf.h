/* SPDX-License-Identifier: GPL-2.0 */
/* For .cfi_escape: the numbers of DWARF 5, section 7, and of the x86-64 ABI. */
#ifndef DWARF_H
#define DWARF_H

#define DW_CFA_DEF_CFA_EXPRESSION	0x0f
#define DW_CFA_EXPRESSION		0x10

#define DW_OP_DEREF			0x06
#define DW_OP_DROP			0x13
#define DW_OP_MUL			0x1e
#define DW_OP_PLUS			0x22
#define DW_OP_PLUS_UCONST		0x23
#define DW_OP_SKIP			0x2f
#define DW_OP_LIT8			0x38
#define DW_OP_BREG_RSP			0x77
#define DW_OP_BREG_R9			0x79

#define DWARF_RBX			3
#define DWARF_RBP			6

#endif
