/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the unwinder needs from its surroundings. The module supplies these
 * from a task's page tables, and host programs from recordings or test data.
 */
#ifndef LBR_CS_UNWIND_MEMORY_H
#define LBR_CS_UNWIND_MEMORY_H

#include <linux/bits.h>
#include <linux/types.h>

#include "unwind/call.h"

#define LBR_CS_PAGE_SIZE	4096

/* The low bits of a page's identity. The rest is its physical address. */
#define LBR_CS_PAGE_PRESENT	BIT(0)
#define LBR_CS_PAGE_EXECUTABLE	BIT(1)
#define LBR_CS_PAGE_WRITABLE	BIT(2)
#define LBR_CS_PAGE_ANONYMOUS	BIT(3)	/* generated code, or a private copy */

enum lbr_cs_region_kind {
	LBR_CS_REGION_NO_CODE,
	LBR_CS_REGION_UNKNOWN,		/* absent, and the process's mappings are not known yet */
	LBR_CS_REGION_ANONYMOUS,	/* generated or a private copy: likewise not known yet */
	LBR_CS_REGION_GENERATED,
	LBR_CS_REGION_SPECIAL,		/* the kernel's, such as the vDSO */
	LBR_CS_REGION_UNREAD_FILE,	/* its table, if it has one, is not at hand */
	LBR_CS_REGION_FILE,
};

/**
 * struct lbr_cs_region - a run of addresses that hold one kind of code
 * @start: the first address
 * @size: in bytes
 * @bias: an address less its offset in the file
 * @table: the file's unwind table, or NULL
 * @file: names the file's present contents in every process, and is never
 *	reused. It is 0 if the file has no such name yet.
 * @kind: an enum lbr_cs_region_kind
 */
struct lbr_cs_region {
	u64 start, size, bias;
	const struct lbr_cs_table *table;
	u32 file;
	u8 kind;
};

static inline bool lbr_cs_is_file(const struct lbr_cs_region *region)
{
	return region->kind == LBR_CS_REGION_FILE || region->kind == LBR_CS_REGION_UNREAD_FILE;
}

/* Whether it is code that has no table, and will get none. */
static inline bool lbr_cs_has_no_table(const struct lbr_cs_region *region)
{
	return region->kind == LBR_CS_REGION_GENERATED || region->kind == LBR_CS_REGION_ANONYMOUS ||
	       (region->kind == LBR_CS_REGION_FILE && !region->table);
}

struct lbr_cs_memory;
struct lbr_cs_file;

/* The identity of the page at @address; 0 unless it is user RAM that can be read now. */
u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address);

/* Copy all @size bytes, which may span two pages, or return false. */
bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size);

/* Read a stack word. Where a uretprobe replaced it, this gives the original. */
bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word);

/*
 * What lies at @address. The result lasts until the next call, and its table
 * for the whole sample. What is not known yet gets found out for later samples.
 */
const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address);

/* The ring's calls, newest first, and how many. Entries may be dead or missing. */
unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls);

/* Process context: copy all @size bytes from @offset, or return false. */
bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size);

/* Process context: memory for a part of @file's table, or NULL. */
void *lbr_cs_alloc_table_part(struct lbr_cs_file *file, size_t size);

#endif
