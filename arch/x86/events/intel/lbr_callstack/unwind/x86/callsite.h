/* SPDX-License-Identifier: GPL-2.0 */
/* What the call before a return address says. */
#ifndef LBR_CS_UNWIND_CALLSITE_H
#define LBR_CS_UNWIND_CALLSITE_H

#include "unwind/x86/reader.h"

bool lbr_cs_follows_call(struct lbr_cs_code *code, u64 address);
u64 lbr_cs_callee(struct lbr_cs_code *code, u64 return_address);
u64 lbr_cs_jump_pointer(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);
u64 lbr_cs_skip_stubs(struct lbr_cs_code *code, u64 entry);

#endif
