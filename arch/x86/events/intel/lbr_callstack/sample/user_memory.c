// SPDX-License-Identifier: GPL-2.0
/*
 * User memory, read without a fault: through the page tables and the direct map.
 * That also works in the part of a context switch where CR3 is already the next
 * task's, and for execute-only code.
 *
 * IRQs are off, yet a page can go away, so each read checks afterwards that it has not.
 */
#include <linux/mm.h>
#include <linux/nospec.h>
#include <asm/asm.h>
#include <asm/extable_fixup_types.h>

#include "lbr/lbr.h"
#include "sample/regions.h"
#include "sample/uprobes.h"
#include "sample/user_memory.h"

#define NO_REGION	U64_MAX
#define NO_PAGE		U64_MAX
/* Instructions, for the budget. */
#define READ_COST	50
#define LBR_ENTRY_COST	35

/*
 * The direct map has holes, such as for secret memory, and a page may hold a memory
 * error. This kind of fixup recovers from both, and leaves the trap's number in eax.
 */
#define load(value, source, failed) ({						\
	asm volatile("1: mov %2, %0\n2:\n"						\
		     _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_FAULT_MCE_SAFE)			\
		     : "=r" (value), "+a" (failed) : "m" (*(const typeof(value) *)(source)));	\
})

static __always_inline void fill(struct lbr_cs_memory *memory, struct lbr_cs_view *view,
				 u64 address, bool for_stack)
{
	struct lbr_cs_user_page *page = &view->page;

	view->number = PHYS_PFN(address) + 1;
	view->data = NULL;
	view->identity = 0;
	lbr_cs_mapped_page(memory, address, for_stack, page);
	if (!page->flags && !for_stack && address < TASK_SIZE_MAX)
		lbr_cs_absent_page(memory, address, page);
	if (!page->flags)
		return;
	view->data = pfn_to_kaddr(page->pfn);
	view->identity = PFN_PHYS(page->pfn) | page->flags;
	if (!for_stack && PageAnon(pfn_to_page(page->pfn)))
		view->identity |= LBR_CS_PAGE_ANONYMOUS;
}

static noinline void fill_recent(struct lbr_cs_memory *memory, unsigned int index, u64 address)
{
	memory->used_pages |= BIT(index);
	fill(memory, &memory->pages[index], address, false);
}

static __always_inline struct lbr_cs_view *view_of(struct lbr_cs_memory *memory, u64 address)
{
	unsigned int index = PHYS_PFN(address) % LBR_CS_RECENT_PAGES;

	if (unlikely(memory->pages[index].number != PHYS_PFN(address) + 1))
		fill_recent(memory, index, address);
	return &memory->pages[index];
}

__always_inline u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	return view_of(memory, address)->identity;
}

/* No load leaves the page, not even in a mispredicted round of a loop. */
static __always_inline bool copy(const struct lbr_cs_view *view, size_t offset, u8 *buffer,
				 size_t size)
{
	int failed = 0;
	size_t done;
	u64 word;
	u8 byte;

	if (!view->data)
		return false;
	for (done = 0; done + sizeof(word) <= size && !failed; done += sizeof(word)) {
		load(word, view->data + array_index_nospec(offset + done, PAGE_SIZE - 7), failed);
		memcpy(buffer + done, &word, sizeof(word));
	}
	for (; done < size && !failed; done++) {
		load(byte, view->data + offset_in_page(offset + done), failed);
		buffer[done] = byte;
	}
	return !failed && lbr_cs_page_stayed(&view->page);
}

static noinline bool read_by_pages(struct lbr_cs_memory *memory, u64 address, void *buffer,
				   size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(address));

		if (!copy(view_of(memory, address), offset_in_page(address), buffer, part))
			return false;
		address += part;
		buffer += part;
		size -= part;
	}
	return true;
}

__always_inline bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer,
				 size_t size)
{
	memory->budget -= READ_COST + 2 * size;
	if (unlikely(offset_in_page(address) + size > PAGE_SIZE))
		return read_by_pages(memory, address, buffer, size);
	return copy(view_of(memory, address), offset_in_page(address), buffer, size);
}

static __always_inline bool read_aligned(const struct lbr_cs_view *view, u64 address, u64 *word)
{
	int failed = 0;
	u64 value;

	load(value, view->data + (address & (PAGE_SIZE - sizeof(value))), failed);
	*word = value;
	return likely(!failed) && lbr_cs_page_stayed(&view->page);
}

static noinline bool read_unaligned(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return lbr_cs_read(memory, address, word, sizeof(*word));
}

static noinline bool read_stack_slowly(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	struct lbr_cs_view *view = &memory->stack;

	if (view->number != PHYS_PFN(address) + 1) {
		fill(memory, view, address, true);
		memory->plain_stack = view->data && !memory->has_uretprobes ? address & PAGE_MASK :
									      NO_PAGE;
	}
	if (!view->data)
		return false;
	if (address % sizeof(*word) ? !read_unaligned(memory, address, word) :
				      !read_aligned(view, address, word))
		return false;
	if (memory->has_uretprobes)
		*word = lbr_cs_original_return(memory, address, *word);
	return true;
}

/* Whether @address is that of an aligned word in a page that is at hand, with no uretprobe. */
static __always_inline bool is_plain_word(const struct lbr_cs_memory *memory, u64 address)
{
	return (address & (PAGE_MASK | (sizeof(u64) - 1))) == memory->plain_stack;
}

__always_inline bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	if (unlikely(!is_plain_word(memory, address))) {
		/* This copy lets the caller's word stay in a register. */
		u64 value = 0;
		bool found = read_stack_slowly(memory, address, &value);

		*word = value;
		return found;
	}
	return read_aligned(&memory->stack, address, word);
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	if (memory->nr_calls < 0) {
		memory->nr_calls = lbr_cs_lbr_read_calls(memory->calls);
		memory->budget -= LBR_ENTRY_COST * memory->nr_calls;
	}
	*calls = memory->calls;
	return memory->nr_calls;
}

static void forget(struct lbr_cs_view *view)
{
	view->number = 0;
	view->data = NULL;
}

static __always_inline void open(struct lbr_cs_memory *memory, struct task_struct *task,
				 struct mm_struct *mm)
{
	static const pteval_t nothing;
	unsigned int i;

	memory->task = task;
	memory->mm = mm;
	memory->budget = 0;
	memory->plain_stack = NO_PAGE;
	forget(&memory->stack);
	for (; memory->used_pages; memory->used_pages &= memory->used_pages - 1)
		forget(&memory->pages[__ffs(memory->used_pages)]);
#pragma GCC unroll 8
	for (i = 0; i < ARRAY_SIZE(memory->ptes); i++) {
		memory->ptes[i].region = NO_REGION;
		memory->ptes[i].ptes = &nothing;
		memory->ptes[i].index_mask = 0;
	}
#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_REGIONS; i++)
		memory->regions[i].size = 0;
	memory->nr_listed_regions = 0;
	memory->has_asked = false;
	memory->list = lbr_cs_mappings_of(mm, &memory->list_is_complete);
}

/* The ring and the list of uretprobes can be read only by their own task. */
void lbr_cs_memory_open_other(struct lbr_cs_memory *memory, struct task_struct *task,
			      struct mm_struct *mm)
{
	open(memory, task, mm);
	memory->has_uretprobes = false;
	memory->nr_calls = 0;
}

bool lbr_cs_memory_open(struct lbr_cs_memory *memory)
{
	struct mm_struct *mm = current->mm;

	open(memory, current, mm);
	memory->has_uretprobes = lbr_cs_has_uretprobes();
	memory->nr_calls = -1;
	/* A thread that frees page tables waits only for the CPUs in this mask. */
	return cpumask_test_cpu(smp_processor_id(), mm_cpumask(mm)) ||
	       atomic_read(&mm->mm_users) == 1;
}
