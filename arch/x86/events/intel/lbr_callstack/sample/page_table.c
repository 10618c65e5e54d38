// SPDX-License-Identifier: GPL-2.0
/*
 * From a user address to its page of RAM, without locks, as fast GUP goes.
 * IRQs are off, which keeps page tables from being freed.
 */
#include <linux/mm.h>
#include <linux/nodemask.h>

#include "sample/page_table.h"
#include "unwind/memory.h"

/* Device memory, where a read may have effects, and mappings with no struct page. */
#define NOT_ORDINARY	(_PAGE_SPECIAL | _PAGE_PCD | _PAGE_PWT)

static_assert(LBR_CS_PAGE_SIZE == PAGE_SIZE);

static void set_huge(struct lbr_cs_table *table, const pteval_t *entry, unsigned long size)
{
	table->entries = entry;
	table->offset_mask = (size - 1) & PAGE_MASK;
}

void lbr_cs_find_table(struct mm_struct *mm, u64 address, struct lbr_cs_table *table)
{
	static const pteval_t nothing;
	pud_t *pudp, pud;
	pmd_t *pmdp, pmd;
	pgd_t pgd;
	p4d_t p4d;

	*table = (struct lbr_cs_table){ .region = address >> PMD_SHIFT, .entries = &nothing };
	/* The last page of the last region is never mapped. */
	if ((address & PMD_MASK) >= TASK_SIZE_MAX)
		return;
	pgd = READ_ONCE(*pgd_offset(mm, address));
	if (pgd_none(pgd))
		return;
	p4d = READ_ONCE(*p4d_offset(&pgd, address));
	if (!p4d_present(p4d))
		return;

	pudp = pud_offset(&p4d, address);
	pud = READ_ONCE(*pudp);
	if (!(pud.pud & _PAGE_PRESENT))
		return;
	if (pud.pud & _PAGE_PSE) {
		set_huge(table, &pudp->pud, PUD_SIZE);
		return;
	}

	pmdp = pmd_offset(&pud, address);
	pmd = READ_ONCE(*pmdp);
	if (pmd.pmd & _PAGE_PSE) {
		set_huge(table, &pmdp->pmd, PMD_SIZE);
	} else if (pmd.pmd & _PAGE_PRESENT) {
		table->entries = &pte_offset_kernel(&pmd, 0)->pte;
		table->index_mask = PTRS_PER_PTE - 1;
	}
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

void lbr_cs_find_frame(const struct lbr_cs_table *table, u64 address, pteval_t value,
		       struct lbr_cs_page_frame *frame)
{
	unsigned long pfn = pte_pfn((pte_t){ value });
	u64 allowed = permissions(value);

	pfn = (pfn & ~PHYS_PFN(table->offset_mask)) | PHYS_PFN(address & table->offset_mask);
	*frame = (struct lbr_cs_page_frame){ .key = lbr_cs_frame_key(table, address, value) };

	/* A huge page may have been split since, and its entry point to a table. */
	if (table->offset_mask && !(value & _PAGE_PSE)) {
		frame->key = 0;
		return;
	}
	if (!(value & (_PAGE_PRESENT | _PAGE_PROTNONE)) || !allowed || (value & NOT_ORDINARY) ||
	    !pfn_valid(pfn) || is_zone_device_page(pfn_to_page(pfn)))
		return;
	frame->data = pfn_to_kaddr(pfn);
	frame->identity = PFN_PHYS(pfn) | allowed |
			  (PageAnon(pfn_to_page(pfn)) ? LBR_CS_PAGE_ANONYMOUS : 0);
}

u64 lbr_cs_remote_page(struct mm_struct *mm, u64 address)
{
	struct lbr_cs_page_frame frame;
	struct lbr_cs_table table;

	mmap_assert_locked(mm);
	local_irq_disable();
	lbr_cs_find_table(mm, address, &table);
	lbr_cs_find_frame(&table, address, READ_ONCE(*lbr_cs_table_entry(&table, address)), &frame);
	local_irq_enable();
	return frame.identity;
}
