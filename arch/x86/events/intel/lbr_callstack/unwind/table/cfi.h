/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_CFI_H
#define LBR_CS_UNWIND_CFI_H

#include "unwind/code/rule.h"
#include "unwind/table/stream.h"

/* A rule that also holds for @before bytes before an address, and @after from it. */
struct lbr_cs_row {
	struct lbr_cs_rule rule;
	u64 before, after;
};

bool lbr_cs_cfi_row(struct lbr_cs_stream *stream, u64 address, struct lbr_cs_row *result);

#endif
