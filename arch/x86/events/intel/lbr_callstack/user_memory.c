// SPDX-License-Identifier: GPL-2.0
/*
 * User memory, read without a fault: walk the page tables as fast GUP does, and
 * read through the direct map. That also works in the part of a context switch
 * where CR3 is already the next task's, and for execute-only code.
 *
 * IRQs are off, which keeps page tables from being freed. A page can still go
 * away, so each read checks afterwards that its entry has not changed.
 */
#include <linux/mm.h>
#include <linux/nodemask.h>
#include <linux/uaccess.h>

#include "uprobes.h"
#include "user_memory.h"

#define HARDWARE_UPDATES	(_PAGE_ACCESSED | _PAGE_DIRTY)
/* Device memory, where a read may have effects, and mappings with no struct page. */
#define NOT_ORDINARY		(_PAGE_SPECIAL | _PAGE_PCD | _PAGE_PWT)

static_assert(LBR_CS_PAGE_SIZE == PAGE_SIZE);

/* Set @mapping's entry and value, and return the frame of @address, or 0. */
static unsigned long walk_tables(struct mm_struct *mm, unsigned long address,
				 struct lbr_cs_mapping *mapping)
{
	pgd_t *pgdp = pgd_offset(mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t p4d;
	pud_t *pudp, pud;
	pmd_t *pmdp, pmd;
	pte_t *ptep, pte;

	if (pgd_none(pgd))
		return 0;
	p4d = READ_ONCE(*p4d_offset(&pgd, address));
	if (!p4d_present(p4d))
		return 0;

	pudp = pud_offset(&p4d, address);
	pud = READ_ONCE(*pudp);
	if (!(pud.pud & _PAGE_PRESENT))
		return 0;
	if (pud_leaf(pud)) {
		mapping->entry = &pudp->pud;
		mapping->value = pud.pud;
		return pud_pfn(pud) + PHYS_PFN(address & ~PUD_MASK);
	}

	pmdp = pmd_offset(&pud, address);
	pmd = READ_ONCE(*pmdp);
	if (!(pmd.pmd & (_PAGE_PRESENT | _PAGE_PROTNONE)))
		return 0;
	if (pmd_leaf(pmd)) {
		mapping->entry = &pmdp->pmd;
		mapping->value = pmd.pmd;
		return pmd_pfn(pmd) + PHYS_PFN(address & ~PMD_MASK);
	}

	ptep = pte_offset_kernel(&pmd, address);
	pte = READ_ONCE(*ptep);
	mapping->entry = &ptep->pte;
	mapping->value = pte.pte;
	return pte_present(pte) ? pte_pfn(pte) : 0;
}

static u64 permissions(pteval_t value)
{
	/* NUMA balancing hides a stack's outer pages like this until their next use. */
	if (!(value & _PAGE_PRESENT))
		return IS_ENABLED(CONFIG_NUMA_BALANCING) && nr_online_nodes > 1 ?
		       LBR_CS_PAGE_PRESENT : 0;
	if (!(value & _PAGE_USER))
		return 0;
	return LBR_CS_PAGE_PRESENT | (value & _PAGE_NX ? 0 : LBR_CS_PAGE_EXECUTABLE) |
	       (value & _PAGE_RW ? LBR_CS_PAGE_WRITABLE : 0);
}

static noinline void look_up(struct mm_struct *mm, unsigned long address,
			     struct lbr_cs_mapping *mapping)
{
	unsigned long pfn = address < TASK_SIZE_MAX ? walk_tables(mm, address, mapping) : 0;
	u64 allowed = pfn ? permissions(mapping->value) : 0;

	mapping->identity = 0;
	if (!allowed || (mapping->value & NOT_ORDINARY) || !pfn_valid(pfn) ||
	    is_zone_device_page(pfn_to_page(pfn)))
		return;
	mapping->data = pfn_to_kaddr(pfn);
	mapping->identity = PFN_PHYS(pfn) | allowed |
			    (PageAnon(pfn_to_page(pfn)) ? LBR_CS_PAGE_ANONYMOUS : 0);
}

static __always_inline const struct lbr_cs_mapping *find(struct lbr_cs_memory *memory, u64 address)
{
	unsigned int index = (address >> PAGE_SHIFT) % LBR_CS_RECENT_PAGES;

	address &= PAGE_MASK;
	if (unlikely(!(memory->valid & BIT(index)) || memory->addresses[index] != address)) {
		look_up(memory->mm, address, &memory->recent[index]);
		memory->addresses[index] = address;
		memory->valid |= BIT(index);
	}
	return &memory->recent[index];
}

static __always_inline bool is_unchanged(const struct lbr_cs_mapping *mapping)
{
	/* x86 keeps loads in order, so the data was read before this. */
	barrier();
	return !((READ_ONCE(*mapping->entry) ^ mapping->value) & ~HARDWARE_UPDATES);
}

/* The direct map has holes, such as for secret memory, hence the exception table. */
static __always_inline bool read_in_page(struct lbr_cs_memory *memory, u64 address, u8 *buffer,
					 size_t size)
{
	const struct lbr_cs_mapping *mapping = find(memory, address);
	const u8 *source = mapping->data + offset_in_page(address);
	size_t done = 0;

	if (unlikely(!mapping->identity))
		return false;
	for (; done + sizeof(u64) <= size; done += sizeof(u64))
		__get_kernel_nofault(buffer + done, source + done, u64, hole);
	for (; done < size; done++)
		__get_kernel_nofault(buffer + done, source + done, u8, hole);
	return is_unchanged(mapping);
hole:
	return false;
}

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	return find(memory, address)->identity;
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	size_t first = PAGE_SIZE - offset_in_page(address);

	if (likely(size <= first))
		return read_in_page(memory, address, buffer, size);
	return size - first <= PAGE_SIZE && read_in_page(memory, address, buffer, first) &&
	       read_in_page(memory, address + first, buffer + first, size - first);
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	if (!(likely(IS_ALIGNED(address, sizeof(*word))) ?
	      read_in_page(memory, address, (u8 *)word, sizeof(*word)) :
	      lbr_cs_read(memory, address, word, sizeof(*word))))
		return false;
	if (unlikely(memory->has_uretprobes))
		*word = lbr_cs_original_return(memory, address, *word);
	return true;
}

bool lbr_cs_memory_open(struct lbr_cs_memory *memory)
{
	struct mm_struct *mm = current->mm;

	memory->mm = mm;
	memory->has_uretprobes = lbr_cs_has_uretprobes();
	memory->valid = 0;
	/* A thread that frees page tables waits only for the CPUs in this mask. */
	return cpumask_test_cpu(smp_processor_id(), mm_cpumask(mm)) ||
	       atomic_read(&mm->mm_users) == 1;
}

u64 lbr_cs_remote_page(struct mm_struct *mm, u64 address)
{
	struct lbr_cs_mapping mapping;

	mmap_assert_locked(mm);
	local_irq_disable();
	look_up(mm, address & PAGE_MASK, &mapping);
	local_irq_enable();
	return mapping.identity;
}
