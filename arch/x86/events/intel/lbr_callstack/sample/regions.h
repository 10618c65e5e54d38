/* SPDX-License-Identifier: GPL-2.0 */
/* What lies at a user address of the task whose chain is taken. Any context, IRQs off. */
#ifndef LBR_CS_REGIONS_H
#define LBR_CS_REGIONS_H

#include "sample/address_space.h"

/* Instructions, for the budget. */
#define LBR_CS_WALK_COST	160
#define LBR_CS_PAGE_COST	170

/* The page that is mapped at @address. @for_stack picks the PTEs that are kept apart. */
static __always_inline void lbr_cs_mapped_page(struct lbr_cs_memory *memory, u64 address,
					       bool for_stack, struct lbr_cs_user_page *page)
{
	u64 region = address >> PMD_SHIFT;
	struct lbr_cs_ptes *ptes = &memory->ptes[for_stack ? LBR_CS_RECENT_PTES :
							     region % LBR_CS_RECENT_PTES];

	page->flags = 0;
	if (address >= TASK_SIZE_MAX)
		return;
	memory->budget -= LBR_CS_PAGE_COST;
	if (ptes->region != region) {
		memory->budget -= LBR_CS_WALK_COST;
		if (memory->task != current && !lbr_cs_page_tables_stay(memory->mm, address))
			return;
		lbr_cs_find_ptes(memory->mm, address, ptes);
	}
	lbr_cs_find_mapped_page(ptes, address, page);
}

/* If no page is mapped, and a file's code lies there: that page in the page cache. */
void lbr_cs_absent_page(struct lbr_cs_memory *memory, u64 address, struct lbr_cs_user_page *page);

#endif
