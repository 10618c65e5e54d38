/* SPDX-License-Identifier: GPL-2.0 */
/* Many functions, with unwind tables and frames of seven sizes. */
#define HANDLERS	512

	.data
	.globl	handlers, nr_handlers
nr_handlers:
	.quad	HANDLERS
handlers:

	.set	size, 8
	.rept	HANDLERS
	.text
	.p2align 6
1:	.cfi_startproc
	sub	$size, %rsp
	.cfi_adjust_cfa_offset size
	call	serve
	add	$size, %rsp
	.cfi_adjust_cfa_offset -size
	ret
	.cfi_endproc
	.data
	.quad	1b
	.set	size, (size + 16) % 112
	.endr

	.section .note.GNU-stack, "", @progbits
