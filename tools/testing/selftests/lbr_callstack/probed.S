/* SPDX-License-Identifier: GPL-2.0 */
/* A function for probes_test.c, with instructions that uprobes treat in known ways. */
	.text
	.balign	16, 0xcc
	.globl	probed, probed_single_stepped, probed_return
	.type	probed, @function
probed:
	.cfi_startproc
	/* The kernel emulates a push, and single-steps a subtraction. */
	push	%rbx
	.cfi_adjust_cfa_offset 8
probed_single_stepped:
	sub	$16, %rsp
	.cfi_adjust_cfa_offset 16
	call	*%rdi
	add	$16, %rsp
	.cfi_adjust_cfa_offset -16
	pop	%rbx
	.cfi_adjust_cfa_offset -8
probed_return:
	ret
	.cfi_endproc
	.size	probed, . - probed

	.section .note.GNU-stack, "", @progbits
