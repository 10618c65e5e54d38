/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_EXPRESSION_H
#define LBR_CS_UNWIND_EXPRESSION_H

#include "unwind/frame/frame.h"
#include "unwind/table/cfi.h"

/* Evaluate the DWARF expression at @offset. Its stack starts with @cfa, unless that is NULL. */
bool lbr_cs_evaluate(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     const struct lbr_cs_table *table, u32 offset, const u64 *cfa, u64 *result);

#endif
