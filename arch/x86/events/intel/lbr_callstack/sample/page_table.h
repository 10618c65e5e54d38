/* SPDX-License-Identifier: GPL-2.0 */
/* From a user address to its page of RAM, without locks. IRQs off. */
#ifndef LBR_CS_PAGE_TABLE_H
#define LBR_CS_PAGE_TABLE_H

#include <linux/mm.h>
#include <linux/nospec.h>

/* Device memory, where a read may have effects, and mappings with no struct page. */
#define LBR_CS_NOT_ORDINARY	(_PAGE_SPECIAL | _PAGE_PCD | _PAGE_PWT)

/**
 * struct lbr_cs_ptes - what maps one PMD's worth of addresses
 * @region: those addresses, shifted down by PMD_SHIFT
 * @ptes: a table of PTEs, or the one PMD or PUD of a huge page, or a zero
 * @index_mask: selects among @ptes
 * @offset_mask: the bits of an address that select a page within a huge one
 */
struct lbr_cs_ptes {
	u64 region;
	const pteval_t *ptes;
	u64 index_mask;
	u64 offset_mask;
};

/**
 * struct lbr_cs_user_page - a page of RAM, for as long as *@watched is @value
 * @pfn: which page
 * @flags: the low bits of its identity; 0 if there is no such page
 * @watched: its PTE, or for a page of the page cache its folio's mapping
 * @value: what that held
 */
struct lbr_cs_user_page {
	unsigned long pfn;
	u64 flags;
	const unsigned long *watched;
	unsigned long value;
};

/*
 * Under the mmap lock, for another process's address space. IRQs off protect only the page
 * tables of this CPU's own, and munmap() frees them with the lock held just for reading.
 */
bool lbr_cs_page_tables_stay(struct mm_struct *mm, u64 address);

/* @address is a user address. */
void lbr_cs_find_ptes(struct mm_struct *mm, u64 address, struct lbr_cs_ptes *ptes);

/* The result is safe to use even speculatively. It says nothing of being anonymous. */
void lbr_cs_find_mapped_page(const struct lbr_cs_ptes *ptes, u64 address,
			     struct lbr_cs_user_page *page);

/* The same for code that is in the page cache. @inode is alive. */
void lbr_cs_find_cached_page(struct inode *inode, pgoff_t index, struct lbr_cs_user_page *page);

/* Whether what was read from @page, or from its struct page, was read in time. */
static __always_inline bool lbr_cs_page_stayed(const struct lbr_cs_user_page *page)
{
	/* x86 keeps loads in order. */
	barrier();
	return !((READ_ONCE(*page->watched) ^ page->value) & ~(_PAGE_ACCESSED | _PAGE_DIRTY));
}

#endif
