/* SPDX-License-Identifier: GPL-2.0 */
/* What one sample has found out about its task's address space. */
#ifndef LBR_CS_ADDRESS_SPACE_H
#define LBR_CS_ADDRESS_SPACE_H

#include "files/mappings.h"
#include "sample/page_table.h"
#include "unwind/memory.h"

#define LBR_CS_RECENT_PTES	4
#define LBR_CS_RECENT_PAGES	32
#define LBR_CS_RECENT_REGIONS	5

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

/**
 * struct lbr_cs_memory - a task's address space, for the time of one chain
 * @task: the task
 * @mm: its address space
 * @budget: the sample's
 * @has_uretprobes: some of its return addresses are replaced
 * @ptes: recent ones, the last of them the stack's
 * @stack: the page that the stack was last read from
 * @plain_stack: its address, unless it cannot be read or @has_uretprobes
 * @used_pages: a bit for each of @pages that is filled
 * @pages: other recent pages
 * @list: the process's mappings of code, or NULL
 * @list_is_complete: what is not on @list is not a file's code
 * @has_asked: the chain lacked something, and has asked the loader for it
 * @nr_listed_regions: how many whole mappings have been entered in @regions
 * @regions: the last region of one page, and then recent whole mappings, in turn
 * @nr_calls: entries in @calls, or -1 until the ring is read
 * @calls: the ring
 *
 * Nothing lasts from one sample to the next: pages are recycled, and a mispredicted branch
 * must not find another task's.
 */
struct lbr_cs_memory {
	struct task_struct *task;
	struct mm_struct *mm;
	int budget;
	bool has_uretprobes;
	struct lbr_cs_ptes ptes[LBR_CS_RECENT_PTES + 1];
	struct lbr_cs_view stack;
	u64 plain_stack;
	u32 used_pages;
	struct lbr_cs_view pages[LBR_CS_RECENT_PAGES];
	const struct lbr_cs_mappings *list;
	bool list_is_complete, has_asked;
	unsigned int nr_listed_regions;
	struct lbr_cs_region regions[LBR_CS_RECENT_REGIONS];
	int nr_calls;
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
};

#endif
