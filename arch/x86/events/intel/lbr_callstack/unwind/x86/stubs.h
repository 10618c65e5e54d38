/* SPDX-License-Identifier: GPL-2.0 */
/* Short pieces of code that are known by their bytes. */
#ifndef LBR_CS_UNWIND_STUBS_H
#define LBR_CS_UNWIND_STUBS_H

#include "unwind/x86/reader.h"

bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address);
bool lbr_cs_is_within_sigreturn(struct lbr_cs_code *code, u64 ip);

/* What a runtime puts at the root of a new stack, in place of a return address. */
bool lbr_cs_is_planted_root(struct lbr_cs_code *code, u64 address);

/* A return address in the code that starts a process, a thread or a scheduler. */
bool lbr_cs_is_called_root(struct lbr_cs_code *code, u64 address);

/* Where an interpreter goes on after a call that it made by a push and a jump. */
bool lbr_cs_is_landing(struct lbr_cs_code *code, u64 address);

/* What stands for a virtual thread's outer frames until they are copied back. */
bool lbr_cs_is_return_barrier(struct lbr_cs_code *code, u64 address);

/* A return address that the kernel or a runtime puts on a stack, without a call. */
static inline bool lbr_cs_is_planted_return(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_is_planted_root(code, address) || lbr_cs_is_sigreturn(code, address) ||
	       lbr_cs_is_landing(code, address) || lbr_cs_is_return_barrier(code, address);
}

#endif
