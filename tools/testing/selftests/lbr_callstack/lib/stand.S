/* SPDX-License-Identifier: GPL-2.0 */
/* Code that runs with a stack pointer and a frame pointer of the caller's choice. */
#include <sys/syscall.h>

#define SPIN_ROUNDS	2000
#define NAP_NANOSECONDS	1000000

	.macro	read_meter to
	mov	$SYS_read, %eax
	mov	hostile_meter(%rip), %edi
	lea	\to(%rip), %rsi
	mov	$8, %edx
	syscall
	.endm

	/* Uses no stack, and to an unwinder it looks as if it ended. */
	.macro	call_the_kernel_for_ever
	mov	%rdi, %rsp
	mov	%rsi, %rbp
	read_meter before
1:	mov	hostile_call(%rip), %eax
	lea	nap(%rip), %rdi
	xor	%esi, %esi
	syscall
	mov	$SPIN_ROUNDS, %ecx
2:	dec	%ecx
	jnz	2b
	read_meter after
	mov	after(%rip), %rax
	xchg	%rax, before(%rip)
	neg	%rax
	add	after(%rip), %rax
	mov	hostile_peak(%rip), %rdx
	cmp	(%rdx), %rax
	jbe	3f
	mov	%rax, (%rdx)
3:	test	%rdx, %rdx
	jnz	1b
	.endm

	.text
	.globl	stand_on_sp, stand_on_bp, call_with_null_bp

/* An unwinder enters these two after the switch of stacks, and finds only the way out. */
stand_on_sp:
	call_the_kernel_for_ever
	ret

stand_on_bp:
	call_the_kernel_for_ever
	leave
	ret

call_with_null_bp:
	.cfi_startproc
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	xor	%ebp, %ebp
	call	*%rdi
	pop	%rbp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

	.section .rodata
nap:	.quad	0, NAP_NANOSECONDS

	.lcomm	before, 8
	.lcomm	after, 8

	.section .note.GNU-stack, "", @progbits
