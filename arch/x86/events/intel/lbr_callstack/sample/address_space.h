/* SPDX-License-Identifier: GPL-2.0 */
/* What one sample has found out about the current task's address space. */
#ifndef LBR_CS_ADDRESS_SPACE_H
#define LBR_CS_ADDRESS_SPACE_H

#include "sample/page_table.h"
#include "unwind/memory.h"

#define LBR_CS_RECENT_PTES	4
#define LBR_CS_RECENT_PAGES	32
#define LBR_CS_RECENT_FILES	4

/**
 * struct lbr_cs_view - one page of the address space
 * @number: its address, shifted down and plus one, so that 0 is none
 * @data: the page in the kernel's direct map, or NULL
 * @identity: as lbr_cs_page() returns it
 * @page: where that comes from
 */
struct lbr_cs_view {
	u64 number;
	const u8 *data;
	u64 identity;
	struct lbr_cs_user_page page;
};

#define LBR_CS_NO_MAPPING	ERR_PTR(-ENOENT)

/* A file that this sample has met, and the part of a region that depends on it alone. */
struct lbr_cs_met_file {
	const struct address_space *mapping;
	const struct lbr_cs_table *table;
	u32 id;
	u8 kind;
};

/**
 * struct lbr_cs_memory - the current task's address space, for as long as IRQs stay off
 * @mm: the address space
 * @budget: the sample's
 * @has_uretprobes: some of its return addresses are replaced
 * @ptes: recent ones, the last of them the stack's
 * @stack: the page that the stack was last read from
 * @plain_stack: its address, unless it cannot be read or @has_uretprobes
 * @used_pages: a bit for each of @pages that is filled
 * @pages: other recent pages
 * @nr_files: how many @files were entered, in turn
 * @files: recent files
 * @region: the last answer of lbr_cs_region()
 * @nr_calls: entries in @calls, or -1 until the ring is read
 * @calls: the ring
 *
 * Nothing lasts from one sample to the next: pages are recycled, and a
 * mispredicted branch must not find another task's.
 */
struct lbr_cs_memory {
	struct mm_struct *mm;
	int budget;
	bool has_uretprobes;
	struct lbr_cs_ptes ptes[LBR_CS_RECENT_PTES + 1];
	struct lbr_cs_view stack;
	u64 plain_stack;
	u32 used_pages;
	struct lbr_cs_view pages[LBR_CS_RECENT_PAGES];
	unsigned int nr_files;
	struct lbr_cs_met_file files[LBR_CS_RECENT_FILES];
	struct lbr_cs_region region;
	int nr_calls;
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
};

#endif
