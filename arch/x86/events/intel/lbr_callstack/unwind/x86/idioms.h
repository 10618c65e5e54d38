/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions that mean more than they say. Each is @insn, and lies just before @next. */
#ifndef LBR_CS_UNWIND_IDIOMS_H
#define LBR_CS_UNWIND_IDIOMS_H

#include "unwind/x86/reader.h"

/* Branches and calls. */
bool lbr_cs_is_stack_check(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);
bool lbr_cs_ends_probe_loop(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);
bool lbr_cs_is_speculation_trap(struct lbr_cs_code *code, u64 address);
bool lbr_cs_is_real_call(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

/* The second of a function's "push %rbp; mov %rsp, %rbp". */
bool lbr_cs_sets_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

/* It shows that rbp points at the function's frame record, wherever the return may be. */
bool lbr_cs_shows_frame_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

#endif
