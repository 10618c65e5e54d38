/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the unwinder needs from its surroundings. The module supplies these
 * from a task's page tables, and host programs from recordings or test data.
 */
#ifndef LBR_CS_UNWIND_MEMORY_H
#define LBR_CS_UNWIND_MEMORY_H

#include <linux/bits.h>
#include <linux/types.h>

#define LBR_CS_PAGE_SIZE	4096

/* The low bits of a page's identity. The rest is its physical address. */
#define LBR_CS_PAGE_PRESENT	BIT(0)
#define LBR_CS_PAGE_EXECUTABLE	BIT(1)
#define LBR_CS_PAGE_WRITABLE	BIT(2)
#define LBR_CS_PAGE_ANONYMOUS	BIT(3)	/* generated code, or a private copy */

struct lbr_cs_memory;
struct lbr_cs_file;

/* The identity of the page at @address; 0 unless it is present, user RAM. */
u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address);

/* Copy all @size bytes, which may span two pages, or return false. */
bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size);

/* Read a stack word. Where a uretprobe replaced it, this gives the original. */
bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word);

/* Ask for an absent page of code to be mapped in, for later samples. */
void lbr_cs_want_page(struct lbr_cs_memory *memory, u64 address);

/*
 * Ask for a later call of lbr_cs_study() with @address and @page, its page's
 * identity. It never comes unless a regular file is mapped there.
 */
void lbr_cs_want_study(struct lbr_cs_memory *memory, u64 address, u64 page);

/* Process context: copy all @size bytes from @offset, or return false. */
bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size);

#endif
