/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A library whose frames only its unwind table can explain. Its builds differ in
 * that table alone: the size of the frame is an argument, which FRAME_SIZE has to
 * equal. The frame is full of return addresses, so a wrong table gives a false one.
 *
 * void through(void (*leaf)(void *caller), long frame_size, void *decoy);
 *
 * There are FUNCTIONS copies, THROUGH_SIZE bytes apart. A single one may begin with
 * a number of PUSHES, each of which makes its FDE longer.
 */
#include "tabled.h"

	.text
	.balign	4096
	.globl	through, nr_functions
	.type	through, @function
through:
	.rept	FUNCTIONS
	.cfi_startproc
#ifdef PUSHES
	.rept	PUSHES
	push	%rax
	.cfi_adjust_cfa_offset 8
	pop	%rax
	.cfi_adjust_cfa_offset -8
	.endr
#endif
	mov	%rdi, %r8
	mov	(%rsp), %rdi
	mov	%rsi, %rcx
	sub	%rsi, %rsp
	.cfi_adjust_cfa_offset FRAME_SIZE
1:	mov	%rdx, -8(%rsp, %rcx)
	sub	$8, %ecx
	jnz	1b
	call	*%r8
	ud2
	.cfi_endproc
	.balign	THROUGH_SIZE, 0xcc
	.endr

	.data
nr_functions:
	.long	FUNCTIONS

	.section .note.GNU-stack, "", @progbits
