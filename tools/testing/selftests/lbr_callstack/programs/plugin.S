/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Built twice, with two values of FRAME_SIZE, to be loaded at one address. The
 * code around the loop is the same in both. The frame is full of addresses that
 * follow a call, so a rule from the other library gives a false frame.
 */
	.text
	.globl	plugin, plugin_end
	.type	plugin, @function
plugin:
	sub	$FRAME_SIZE, %rsp
	lea	decoy(%rip), %rax
	mov	%rsp, %rdi
	mov	$FRAME_SIZE / 8, %ecx
	rep stosq
	mov	$10000, %ecx
	.nops	32
1:	dec	%ecx
	jnz	1b
	.nops	32
	add	$FRAME_SIZE, %rsp
	ret
plugin_end:

	.balign	16, 0xcc
	sub	$8, %rsp
	call	*%rax
decoy:	add	$8, %rsp
	ret

	.section .note.GNU-stack, "", @progbits
