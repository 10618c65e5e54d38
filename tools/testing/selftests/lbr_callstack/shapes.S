/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code for code_test.c that no compiler would write. Only the last shapes have
 * unwind tables, and all but shape_plt work at any address. Each shape is an outer
 * function and an inner one that it calls, described by a struct shape.
 */
#include "dwarf.h"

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

	/* The frames' sizes vary, and only a register other than rbp leads out of them. */
	SHAPE	frames_on_other_registers
	.cfi_startproc
	push	%r13
	.cfi_adjust_cfa_offset 8
	.cfi_offset %r13, -16
	mov	%rsp, %r13
	.cfi_def_cfa_register %r13
	sub	%rdi, %rsp
	call	3f
	RETURNS_HERE
	xchg	%r13, %rsp
	.cfi_def_cfa_register %rsp
	pop	%r13
	.cfi_adjust_cfa_offset -8
	.cfi_restore %r13
	ret
	.cfi_endproc
	INNER
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	%rdi, %rsp
	mov	%r13, %r11
	.cfi_register %r13, %r11
	mov	$20, %r13d
5:	dec	%r13d
	jnz	5b
	mov	%r11, %r13
	.cfi_restore %r13
	xchg	%rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc
	END_SHAPE

	/* As in OpenSSL's assembly, the old rsp is kept in the frame, at a place that r9 gives. */
	SHAPE	frames_by_expressions
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	%rdi, %rsp
	and	$-64, %rsp
	mov	%rax, 8(%rsp)
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 5, DW_OP_BREG_RSP, 8, DW_OP_DEREF
	.cfi_escape DW_OP_PLUS_UCONST, 8
	mov	$3, %r9d
	call	3f
	RETURNS_HERE
	mov	8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	INNER
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa %rax, 8
	sub	%rdi, %rsp
	mov	%rax, (%rsp, %r9, 8)
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 10, DW_OP_BREG_RSP, 0, DW_OP_BREG_R9, 0, DW_OP_LIT8
	.cfi_escape DW_OP_MUL, DW_OP_PLUS, DW_OP_DEREF, DW_OP_PLUS_UCONST, 8
	mov	$20, %eax
5:	dec	%eax
	jnz	5b
	mov	(%rsp, %r9, 8), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	END_SHAPE

	/* As in vfork(), which takes its return address off the stack. */
	SHAPE	return_address_in_register
	.cfi_startproc
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	call	3f
	RETURNS_HERE
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	INNER
	.cfi_startproc
	pop	%rdx
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rdx
	movq	$20, -8(%rsp)
5:	decq	-8(%rsp)
	jnz	5b
	push	%rdx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	ret
	.cfi_endproc
	END_SHAPE

	/* A function ends in a call that never returns, and its callee lies right behind it. */
	SHAPE	call_to_next_function
	.cfi_startproc
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	call	3f
	RETURNS_HERE
	.cfi_endproc
3:	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
5:	inc	%ebx
	jmp	5b
	.cfi_endproc
	END_SHAPE

	.section .note.GNU-stack, "", @progbits
