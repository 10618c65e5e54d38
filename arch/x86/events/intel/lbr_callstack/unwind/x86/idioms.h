/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instructions that mean more than they say, in any compiler's code. Where there is a @next,
 * @insn lies just before it.
 */
#ifndef LBR_CS_UNWIND_IDIOMS_H
#define LBR_CS_UNWIND_IDIOMS_H

#include "unwind/x86/reader.h"

/* Branches and calls. */
bool lbr_cs_ends_probe_loop(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);
bool lbr_cs_is_real_call(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

/* Whether the instruction at @address tests or copies rax, as no function's first does. */
bool lbr_cs_uses_result(struct lbr_cs_code *code, u64 address);

/* The second of a function's "push %rbp; mov %rsp, %rbp". */
bool lbr_cs_sets_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

/*
 * leave, "lea -n(%rbp), %rsp", or the first of "mov %rbp, %rsp; pop %rbp". Without that pop,
 * rbp has only kept rsp for a while.
 */
bool lbr_cs_takes_sp_from_record(struct lbr_cs_code *code, const struct lbr_cs_insn *insn,
				 u64 next);

/* Whether the ret or jmp at @ip follows a push, or a move to the top of the stack. */
bool lbr_cs_jumps_through_stack(struct lbr_cs_code *code, u64 ip);

/* The stub that a signal's handler returns to. */
bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address);
bool lbr_cs_is_within_sigreturn(struct lbr_cs_code *code, u64 ip);

u64 lbr_cs_skip_endbr(struct lbr_cs_code *code, u64 address);

#endif
