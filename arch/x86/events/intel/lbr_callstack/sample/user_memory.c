// SPDX-License-Identifier: GPL-2.0
/*
 * User memory, read without a fault: through the page tables and the direct map.
 * That also works in the part of a context switch where CR3 is already the next
 * task's, and for execute-only code.
 *
 * IRQs are off, yet a page can go away, so each read checks afterwards that its
 * entry has not changed. Every frame of every sample passes through here three
 * times, so the paths that hit the caches are kept free of calls.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "sample/uprobes.h"
#include "sample/user_memory.h"

#define HARDWARE_UPDATES	(_PAGE_ACCESSED | _PAGE_DIRTY)
#define NO_REGION		U64_MAX

struct mapping {
	const struct lbr_cs_page_frame *frame;
	const pteval_t *entry;
	pteval_t value;
};

static __always_inline struct lbr_cs_table *table_for(struct lbr_cs_memory *memory, u64 address)
{
	return &memory->tables[(address >> PMD_SHIFT) % LBR_CS_RECENT_TABLES];
}

/* Return false if the caches miss, unless told to @fill them. */
static __always_inline bool find(struct lbr_cs_memory *memory, struct lbr_cs_table *table,
				 u64 address, struct mapping *mapping, bool fill)
{
	struct lbr_cs_page_frame *frame = &memory->frames[PHYS_PFN(address) % LBR_CS_RECENT_FRAMES];

	if (unlikely(table->region != address >> PMD_SHIFT)) {
		if (!fill)
			return false;
		lbr_cs_find_table(memory->mm, address, table);
	}
	mapping->frame = frame;
	mapping->entry = lbr_cs_table_entry(table, address);
	mapping->value = READ_ONCE(*mapping->entry);
	if (unlikely(frame->key != lbr_cs_frame_key(table, address, mapping->value))) {
		if (!fill)
			return false;
		lbr_cs_find_frame(table, address, mapping->value, frame);
	}
	return true;
}

/* The direct map has holes, such as for secret memory, hence the exception table. */
static __always_inline bool copy(const struct mapping *mapping, u64 address, u8 *buffer,
				 size_t size)
{
	const u8 *source = mapping->frame->data + offset_in_page(address);
	size_t done = 0;

	if (unlikely(!mapping->frame->identity))
		return false;
	for (; done + sizeof(u64) <= size; done += sizeof(u64))
		__get_kernel_nofault(buffer + done, source + done, u64, hole);
	for (; done < size; done++)
		__get_kernel_nofault(buffer + done, source + done, u8, hole);
	/* x86 keeps loads in order, so the data was read before this. */
	barrier();
	return !((READ_ONCE(*mapping->entry) ^ mapping->value) & ~HARDWARE_UPDATES);
hole:
	return false;
}

static noinline u64 page_slowly(struct lbr_cs_memory *memory, u64 address)
{
	struct mapping mapping;

	find(memory, table_for(memory, address), address, &mapping, true);
	return mapping.frame->identity;
}

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	struct mapping mapping;

	if (likely(find(memory, table_for(memory, address), address, &mapping, false)))
		return mapping.frame->identity;
	return page_slowly(memory, address);
}

static noinline bool read_slowly(struct lbr_cs_memory *memory, struct lbr_cs_table *table,
				 u64 address, u8 *buffer, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(address));
		struct mapping mapping;

		find(memory, table, address, &mapping, true);
		if (!copy(&mapping, address, buffer, part))
			return false;
		address += part;
		buffer += part;
		size -= part;
	}
	return true;
}

static __always_inline bool read_quickly(struct lbr_cs_memory *memory, struct lbr_cs_table *table,
					 u64 address, u8 *buffer, size_t size)
{
	struct mapping mapping;

	if (likely(offset_in_page(address) <= PAGE_SIZE - size &&
		   find(memory, table, address, &mapping, false)))
		return copy(&mapping, address, buffer, size);
	return read_slowly(memory, table, address, buffer, size);
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	struct lbr_cs_table *table = table_for(memory, address);

	/* The unwinder checks each rule against this much code. */
	if (likely(size == 2 * sizeof(u64)))
		return read_quickly(memory, table, address, buffer, 2 * sizeof(u64));
	return read_slowly(memory, table, address, buffer, size);
}

static noinline bool read_probed_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	if (!read_slowly(memory, &memory->stack_table, address, (u8 *)word, sizeof(*word)))
		return false;
	*word = lbr_cs_original_return(memory, address, *word);
	return true;
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	if (unlikely(memory->has_uretprobes))
		return read_probed_stack(memory, address, word);
	return read_quickly(memory, &memory->stack_table, address, (u8 *)word, sizeof(*word));
}

bool lbr_cs_memory_open(struct lbr_cs_memory *memory)
{
	struct mm_struct *mm = current->mm;
	unsigned int i;

	memory->mm = mm;
	memory->has_uretprobes = lbr_cs_has_uretprobes();
	memory->stack_table.region = NO_REGION;
	for (i = 0; i < LBR_CS_RECENT_TABLES; i++)
		memory->tables[i].region = NO_REGION;
	/* A thread that frees page tables waits only for the CPUs in this mask. */
	return cpumask_test_cpu(smp_processor_id(), mm_cpumask(mm)) ||
	       atomic_read(&mm->mm_users) == 1;
}
