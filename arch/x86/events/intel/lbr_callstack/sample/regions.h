/* SPDX-License-Identifier: GPL-2.0 */
/* What lies at a user address of the current task. Any context, IRQs off. */
#ifndef LBR_CS_REGIONS_H
#define LBR_CS_REGIONS_H

#include "sample/address_space.h"

/* Instructions, for the budget. */
#define LBR_CS_WALK_COST	160
#define LBR_CS_PAGE_COST	170

/* What maps the user address @address. @for_stack picks the PTEs that are kept apart. */
static __always_inline const struct lbr_cs_ptes *lbr_cs_ptes_of(struct lbr_cs_memory *memory,
								u64 address, bool for_stack)
{
	u64 region = address >> PMD_SHIFT;
	struct lbr_cs_ptes *ptes = &memory->ptes[for_stack ? LBR_CS_RECENT_PTES :
							     region % LBR_CS_RECENT_PTES];

	if (ptes->region != region) {
		memory->budget -= LBR_CS_WALK_COST;
		lbr_cs_find_ptes(memory->mm, address, ptes);
	}
	return ptes;
}

/* The page that is mapped at @address. */
static __always_inline void lbr_cs_mapped_page(struct lbr_cs_memory *memory, u64 address,
					       bool for_stack, struct lbr_cs_user_page *page)
{
	page->flags = 0;
	if (address >= TASK_SIZE_MAX)
		return;
	memory->budget -= LBR_CS_PAGE_COST;
	lbr_cs_find_mapped_page(lbr_cs_ptes_of(memory, address, for_stack), address, page);
}

/* The file of @mapping, if this sample has met it lately. @mapping is only compared. */
static __always_inline const struct lbr_cs_met_file *lbr_cs_met_file(struct lbr_cs_memory *memory,
								     const void *mapping)
{
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_FILES; i++)
		if (memory->files[i].mapping == mapping)
			return &memory->files[i];
	return NULL;
}

/* Forget the last sample's regions. */
void lbr_cs_regions_open(struct lbr_cs_memory *memory);

/* If no page is mapped, and a file's code lies there: that page in the page cache. */
void lbr_cs_absent_page(struct lbr_cs_memory *memory, u64 address, struct lbr_cs_user_page *page);

#endif
