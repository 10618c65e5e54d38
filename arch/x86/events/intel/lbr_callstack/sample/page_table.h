/* SPDX-License-Identifier: GPL-2.0 */
/* From a user address to its page of RAM, without locks. IRQs off. */
#ifndef LBR_CS_PAGE_TABLE_H
#define LBR_CS_PAGE_TABLE_H

#include <linux/mm_types.h>

/**
 * struct lbr_cs_table - the entries that map one PMD's worth of addresses
 * @region: those addresses, shifted down by PMD_SHIFT
 * @entries: a table of PTEs, or the one entry of a huge page or of nothing
 * @index_mask: selects among @entries
 * @offset_mask: the bits of an address that select a page within a huge one
 */
struct lbr_cs_table {
	u64 region;
	const pteval_t *entries;
	u64 index_mask;
	u64 offset_mask;
};

/**
 * struct lbr_cs_page_frame - what an entry maps
 * @key: lbr_cs_frame_key() of that entry
 * @identity: as lbr_cs_page() returns it
 * @data: unless that is 0, the page in the kernel's direct map
 */
struct lbr_cs_page_frame {
	u64 key;
	u64 identity;
	const u8 *data;
};

static __always_inline const pteval_t *lbr_cs_table_entry(const struct lbr_cs_table *table,
							  u64 address)
{
	return &table->entries[(address >> PAGE_SHIFT) & table->index_mask];
}

static __always_inline u64 lbr_cs_frame_key(const struct lbr_cs_table *table, u64 address,
					    pteval_t value)
{
	return value ^ (address & table->offset_mask);
}

void lbr_cs_find_table(struct mm_struct *mm, u64 address, struct lbr_cs_table *table);

/* @value was read from @address's entry in @table. */
void lbr_cs_find_frame(const struct lbr_cs_table *table, u64 address, pteval_t value,
		       struct lbr_cs_page_frame *frame);

/* Like lbr_cs_page(), for another task. IRQs on; the caller holds @mm's mmap lock. */
u64 lbr_cs_remote_page(struct mm_struct *mm, u64 address);

#endif
