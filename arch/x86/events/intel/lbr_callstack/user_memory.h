/* SPDX-License-Identifier: GPL-2.0 */
/* The module's side of unwind/memory.h. */
#ifndef LBR_CS_USER_MEMORY_H
#define LBR_CS_USER_MEMORY_H

#include <linux/mm_types.h>

#include "unwind/memory.h"

#define LBR_CS_RECENT_PAGES	16

/**
 * struct lbr_cs_mapping - a user page that was looked up
 * @identity: as lbr_cs_page() returns it
 * @data: the page in the kernel's direct map
 * @entry: the page-table entry that maps it
 * @value: what that held
 */
struct lbr_cs_mapping {
	u64 identity;
	const u8 *data;
	const pteval_t *entry;
	pteval_t value;
};

/**
 * struct lbr_cs_memory - an address space, for as long as IRQs stay off
 * @mm: the address space
 * @has_uretprobes: it is the current task's, which has return addresses replaced
 * @valid: a bit for each of @addresses and @recent that is in use
 * @addresses: the user pages that @recent describes
 * @recent: indexed by a hash of the address
 */
struct lbr_cs_memory {
	struct mm_struct *mm;
	bool has_uretprobes;
	unsigned int valid;
	unsigned long addresses[LBR_CS_RECENT_PAGES];
	struct lbr_cs_mapping recent[LBR_CS_RECENT_PAGES];
};

/* IRQs off. Return false if the current task's page tables cannot be walked now. */
bool lbr_cs_memory_open(struct lbr_cs_memory *memory);

/* Like lbr_cs_page(), for another task. The caller holds @mm's mmap lock. */
u64 lbr_cs_remote_page(struct mm_struct *mm, u64 address);

#endif
