/* SPDX-License-Identifier: GPL-2.0 */
#include "relays.h"

	.text
	.balign	RELAY_SIZE
	.globl	relays
	.type	relays, @function
relays:
	.rept	NR_RELAYS
0:	.cfi_startproc
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	lea	1f(%rip), %rax
	.org	0b + RELAY_CALL_OFFSET
	call	*%rax
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
	.org	0b + RELAY_STUB_OFFSET
1:	dec	%edi
	jnz	2f
	jmp	*%rsi
	.cfi_endproc
	.balign	RELAY_SIZE, 0xcc
2:
	.endr
	.size	relays, . - relays
	ud2

	.section .note.GNU-stack, "", @progbits
