/* SPDX-License-Identifier: GPL-2.0 */
/* The module's side of unwind/memory.h. */
#ifndef LBR_CS_USER_MEMORY_H
#define LBR_CS_USER_MEMORY_H

#include "sample/page_table.h"
#include "unwind/memory.h"

#define LBR_CS_RECENT_TABLES	8
#define LBR_CS_RECENT_FRAMES	128

/**
 * struct lbr_cs_memory - an address space, for as long as IRQs stay off
 * @mm: the address space
 * @has_uretprobes: it is the current task's, which has return addresses replaced
 * @tables: of this walk, indexed by region
 * @stack_table: the stack's, apart, since its reads alternate with all others
 * @frames: indexed by user page. They depend only on their key, so they last
 *	from one walk to the next. All zeroes is a valid start.
 */
struct lbr_cs_memory {
	struct mm_struct *mm;
	bool has_uretprobes;
	struct lbr_cs_table tables[LBR_CS_RECENT_TABLES];
	struct lbr_cs_table stack_table;
	struct lbr_cs_page_frame frames[LBR_CS_RECENT_FRAMES];
};

/* IRQs off. Return false if the current task's page tables cannot be walked now. */
bool lbr_cs_memory_open(struct lbr_cs_memory *memory);

#endif
