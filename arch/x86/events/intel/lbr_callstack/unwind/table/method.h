/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_TABLE_METHOD_H
#define LBR_CS_UNWIND_TABLE_METHOD_H

#include "unwind/frame/frame.h"

lbr_cs_method lbr_cs_by_table;

/*
 * Whether @frame stands at a ret, which only a frameless row fits. gcc's return
 * thunk has another there: call 1f; ...; 1: lea 8(%rsp), %rsp; ret
 */
static inline bool lbr_cs_is_at_return(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u8 opcode;

	return frame->interrupted && lbr_cs_read(u->code.memory, frame->ip, &opcode, 1) &&
	       opcode == 0xc3;
}

#endif
