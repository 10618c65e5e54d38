/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code for code_test.c that no compiler would write. It has no unwind tables,
 * and all but shape_plt works at any address. Each shape is an outer function
 * and an inner one that it calls, described by a struct shape.
 */

	/* Every shape defines the local labels 1 to 4. */
	.macro	SHAPE name
	.pushsection .data.rel.ro, "aw"
	.balign	8
	.globl	shape_\name
shape_\name:
	.quad	1f, 2f, 3f, 4f
	.popsection
	.balign	16, 0xcc
1:
	.endm

	.macro	RETURNS_HERE
2:
	.endm

	.macro	INNER
	.balign	16, 0xcc
3:
	.endm

	.macro	END_SHAPE
4:	int3
	.endm

	.text

	/* No alignment, a frame that keeps moving, and a frame pointer that lies. */
	SHAPE	hand_written
	push	%rbp
	push	%rbx
	lea	-64(%rsp), %rbp
	mov	$3, %ebx
5:	push	%rbx
	lea	-16(%rsp), %rsp
	call	3f
	RETURNS_HERE
	add	$16, %rsp
	pop	%rbx
	dec	%ebx
	jnz	5b
	pop	%rbx
	pop	%rbp
	ret
	INNER
	pushf
	push	8(%rsp)
	xchg	%rax, %rbp
	xchg	%rax, %rbp
	pop	%rax
	popf
	ret
	END_SHAPE

	/* Some CPUs push such a call onto the ring, and no return ever pops it. */
	SHAPE	zero_length_call
	sub	$8, %rsp
	call	5f
5:	pop	%rax
	call	3f
	RETURNS_HERE
	add	$8, %rsp
	ret
	INNER
	call	5f
5:	pop	%rax
	nop
	ret
	END_SHAPE

	/* The return pops an entry of the ring that is still alive. */
	SHAPE	return_as_jump
	sub	$8, %rsp
	call	3f
	RETURNS_HERE
	add	$8, %rsp
	ret
	INNER
	lea	5f(%rip), %rax
	push	%rax
	ret
5:	nop
	ret
	END_SHAPE

	/* The return address follows no call, and the ring never sees it. */
	SHAPE	jump_as_call
	sub	$8, %rsp
	lea	2f(%rip), %rax
	push	%rax
	jmp	3f
	RETURNS_HERE
	add	$8, %rsp
	ret
	INNER
	push	%rbx
	nop
	pop	%rbx
	ret
	END_SHAPE

	/* A call through an indirect thunk, and a return through a return thunk. */
	SHAPE	retpoline
	sub	$8, %rsp
	lea	7f(%rip), %rax
	call	3f
	RETURNS_HERE
	add	$8, %rsp
	ret
	INNER
	call	6f
5:	pause
	lfence
	jmp	5b
6:	mov	%rax, (%rsp)
	ret
	.balign	16, 0xcc
7:	push	%rbx
	nop
	pop	%rbx
	call	6f
5:	pause
	lfence
	jmp	5b
6:	lea	8(%rsp), %rsp
	ret
	END_SHAPE

	/* What a JIT compiler writes. */
	SHAPE	frame_pointers
	push	%rbp
	mov	%rsp, %rbp
	sub	$32, %rsp
	call	3f
	RETURNS_HERE
	leave
	ret
	INNER
	push	%rbp
	mov	%rsp, %rbp
	push	%rdi
	push	%rsi
	mov	%rbp, %rsp
	pop	%rbp
	ret
	END_SHAPE

	/* Its inner function is the entry in the PLT, which the test finds by this call. */
	SHAPE	plt
	sub	$8, %rsp
	call	getpagesize@PLT
	RETURNS_HERE
	add	$8, %rsp
	ret
	INNER
	END_SHAPE

	.section .note.GNU-stack, "", @progbits
