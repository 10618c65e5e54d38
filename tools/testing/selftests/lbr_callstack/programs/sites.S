/* SPDX-License-Identifier: GPL-2.0 */
/* Call sites whose unwind tables are as dear to evaluate as DWARF allows. */
#include "../lib/sites.h"
#include "../dwarf.h"

	.macro	SITES name
	.balign	SITE_SIZE
	.globl	\name
\name:
	.endm

	.macro	SITE
	call	*%rax
	pop	%rax
	ret
	.balign	SITE_SIZE, 0xcc
	.endm

	/* rsp + @offset, after @loads loads that lead nowhere. */
	.macro	DETOUR offset, loads
	.cfi_escape 2 + 4 * \loads, DW_OP_BREG_RSP, \offset
	.rept	\loads
	.cfi_escape DW_OP_BREG_RSP, 0, DW_OP_DEREF, DW_OP_DROP
	.endr
	.endm

	.text

	/* To find a site's row takes all the instructions of the rows before it. */
	SITES	sites_in_one_function
	.cfi_startproc
	.rept	NR_TABLED_SITES
	.cfi_remember_state
	.irp	register, rbx, rbp, r12, r13, r14, r15
	.cfi_offset %\register, -16
	.endr
	.cfi_def_cfa_offset 16
	SITE
	.cfi_restore_state
	.endr
	.cfi_endproc

	/* Of every length, so that some are just within whatever limit there is. */
	SITES	sites_with_long_expressions
	.set	site, 0
	.rept	NR_TABLED_SITES
	.cfi_startproc
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION
	DETOUR	16, (site & 31)
	.irp	register, DWARF_RBX, DWARF_RBP, 12, 13, 14, 15
	.cfi_escape DW_CFA_EXPRESSION, \register
	DETOUR	0, (site & 31)
	.endr
	SITE
	.cfi_endproc
	.set	site, site + 1
	.endr

	/* A jump to itself. */
	SITES	sites_with_endless_expressions
	.rept	NR_TABLED_SITES
	.cfi_startproc
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 5, DW_OP_BREG_RSP, 16, DW_OP_SKIP, 0xfd, 0xff
	SITE
	.cfi_endproc
	.endr

	.section .note.GNU-stack, "", @progbits
