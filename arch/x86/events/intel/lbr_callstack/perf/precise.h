/* SPDX-License-Identifier: GPL-2.0 */
/* From the chain at a PEBS interrupt back to that of the precise instruction. In the NMI. */
#ifndef LBR_CS_PRECISE_H
#define LBR_CS_PRECISE_H

#include "lbr/lbr.h"
#include "sample/chain.h"

/*
 * @regs are the record's, and @buffer has the interrupt's chain. If the two can be related,
 * fill @skid and return an address in the function that was running. Otherwise return 0.
 */
u64 lbr_cs_undo_skid(struct lbr_cs_buffer *buffer, struct pt_regs *regs, struct lbr_cs_skid *skid);

/* Of the instruction at @from, which is known to be a call. */
enum lbr_cs_call_kind lbr_cs_kind_of_call(struct lbr_cs_buffer *buffer, u64 from);

#endif
