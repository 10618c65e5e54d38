/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_TABLE_METHOD_H
#define LBR_CS_UNWIND_TABLE_METHOD_H

#include "unwind/frame/frame.h"

/* The second is for functions that overwrite their own frame, once a runtime has had its say. */
lbr_cs_method lbr_cs_by_table, lbr_cs_by_doubted_table;

/*
 * Whether code that needs analysis is no C compiler's, and so need not keep to the ABI: it
 * is generated, or its file's table has nothing of use on it. longjmp() does not count.
 */
bool lbr_cs_is_hand_written(struct lbr_cs_unwinder *u, u64 place);

/*
 * Whether @frame stands at a ret, which only a frameless row fits. gcc's return
 * thunk has another there: call 1f; ...; 1: lea 8(%rsp), %rsp; ret
 */
static inline bool lbr_cs_is_at_return(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u8 opcode;

	return frame->arrival >= LBR_CS_JUMPED &&
	       lbr_cs_read(u->code.memory, frame->ip, &opcode, 1) && opcode == 0xc3;
}

#endif
