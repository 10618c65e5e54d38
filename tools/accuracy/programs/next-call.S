/* SPDX-License-Identifier: GPL-2.0 */
/* Two calls to the next instruction: main's is a real one, and spin's only reads RIP. */
	.text
	.globl	main
	.type	main, @function
main:	.cfi_startproc
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	spin
	.cfi_endproc
	.size	main, . - main

	.type	spin, @function
spin:	.cfi_startproc
	push	%rax
	.cfi_adjust_cfa_offset 8
	mov	$30000000, %ecx
1:	call	2f
	.cfi_adjust_cfa_offset 8
2:	pop	%rax
	.cfi_adjust_cfa_offset -8
	dec	%ecx
	jnz	1b
	xor	%edi, %edi
	call	exit@PLT
	.cfi_endproc
	.size	spin, . - spin

	.section .note.GNU-stack, "", @progbits
