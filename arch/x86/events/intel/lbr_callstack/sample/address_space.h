/* SPDX-License-Identifier: GPL-2.0 */
/* What one sample has found out about the current task's address space. */
#ifndef LBR_CS_ADDRESS_SPACE_H
#define LBR_CS_ADDRESS_SPACE_H

#include "files/mappings.h"
#include "sample/page_table.h"
#include "unwind/memory.h"

#define LBR_CS_RECENT_PTES	4
#define LBR_CS_RECENT_PAGES	32
#define LBR_CS_RECENT_FILES	4
#define LBR_CS_RECENT_MAPPINGS	4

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
 * @list: the process's mappings of code, or NULL
 * @changes: what that has missed
 * @nr_mappings: how many @mappings were entered, in turn
 * @mappings: recent ones from @list, of files whose table is at hand
 * @region: the last other answer of lbr_cs_region()
 * @space: the address space of the last sample
 * @streak: samples in a row that it has had
 * @nr_calls: entries in @calls, or -1 until the ring is read
 * @calls: the ring
 *
 * Only the streak lasts from one sample to the next: pages are recycled, and a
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
	const struct lbr_cs_mappings *list;
	unsigned int changes, nr_mappings;
	struct lbr_cs_region mappings[LBR_CS_RECENT_MAPPINGS];
	struct lbr_cs_region region;
	u64 space;
	unsigned int streak;
	int nr_calls;
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
};

#endif
