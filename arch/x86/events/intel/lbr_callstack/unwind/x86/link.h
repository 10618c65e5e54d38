/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls whose caller makes the callee's frame record, as in SBCL. The callee moves
 * its return address there, and returns with the caller's own rbp:
 *
 *	mov %rbp, (%rsp); mov %rsp, %rbp; call f	f: pop 8(%rbp); ...; leave; ret
 *
 * The two moves are the link. Any register may stand for rsp, and for the first rbp.
 */
#ifndef LBR_CS_UNWIND_LINK_H
#define LBR_CS_UNWIND_LINK_H

#include "unwind/x86/reader.h"

/* Whether @insn, which lies before @next, is the second move. */
bool lbr_cs_ends_link(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next);

/* Whether @ip lies between a link and its call, where rbp is the callee's already. */
bool lbr_cs_is_within_link(struct lbr_cs_code *code, u64 ip);

bool lbr_cs_follows_linked_call(struct lbr_cs_code *code, u64 return_address);

#endif
