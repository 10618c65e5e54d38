/* SPDX-License-Identifier: GPL-2.0 */
/* What lies at a user address of the current task. Any context, IRQs off. */
#ifndef LBR_CS_REGIONS_H
#define LBR_CS_REGIONS_H

#include "sample/user_memory.h"

/* The page that is mapped at @address. @for_stack picks the PTEs that are kept apart. */
void lbr_cs_mapped_page(struct lbr_cs_memory *memory, u64 address, bool for_stack,
			struct lbr_cs_user_page *page);

/* If none is, and a file's code lies there: that page in the page cache. */
void lbr_cs_absent_page(struct lbr_cs_memory *memory, u64 address, struct lbr_cs_user_page *page);

#endif
