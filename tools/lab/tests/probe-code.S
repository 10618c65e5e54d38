/* SPDX-License-Identifier: GPL-2.0 */
/* Code in which an address tells how many instructions have run: a NOP is one byte. */
	.globl	run_nops, call_tiny_functions, tiny_a, tiny_b, slide, slide_nops
	.text

/* One block, which is out of step with the sampling period. */
run_nops:
	.fill	33, 1, 0x90
	dec	%rdi
	jnz	run_nops
	ret

call_tiny_functions:
	call	tiny_a
	call	tiny_b
	dec	%rdi
	jnz	call_tiny_functions
	ret
tiny_a:
	.fill	3, 1, 0x90
	ret
tiny_b:
	.fill	3, 1, 0x90
	ret

slide:
	movq	%rsi, %xmm0
slide_nops:
	.fill	500, 1, 0x90
	dec	%rdi
	jnz	slide_nops
	ret

	.section .note.GNU-stack, "", @progbits
