/* SPDX-License-Identifier: GPL-2.0 */
/* For records_test.c: a function that traps at once, right behind another's last call. */
	.text
	.balign	16, 0xcc
	.globl	traps_at_once
	.type	traps_at_once, @function
	.cfi_startproc
	call	abort@PLT
	.cfi_endproc
traps_at_once:
	.cfi_startproc
	ud2
	.cfi_endproc
	.size	traps_at_once, . - traps_at_once

	.section .note.GNU-stack, "", @progbits
