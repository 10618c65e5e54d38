// SPDX-License-Identifier: GPL-2.0
/*
 * From a user address to its page of RAM, without locks, as fast GUP goes.
 * IRQs are off, which keeps page tables from being freed.
 */
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/nodemask.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>

#include "sample/page_table.h"
#include "unwind/memory.h"

static_assert(LBR_CS_PAGE_SIZE == PAGE_SIZE);

static void set_huge(struct lbr_cs_ptes *ptes, const pteval_t *leaf, unsigned long size)
{
	ptes->ptes = leaf;
	ptes->offset_mask = (size - 1) & PAGE_MASK;
}

/* The page tables of hugetlbfs may be shared, and so freed by yet another process. */
bool lbr_cs_page_tables_stay(struct mm_struct *mm, u64 address)
{
	const struct vm_area_struct *vma = vma_lookup(mm, address);

	return vma && !(vma->vm_flags & VM_HUGETLB);
}

void lbr_cs_find_ptes(struct mm_struct *mm, u64 address, struct lbr_cs_ptes *ptes)
{
	static const pteval_t nothing;
	pud_t *pudp, pud;
	pmd_t *pmdp, pmd;
	pgd_t pgd;
	p4d_t p4d;

	*ptes = (struct lbr_cs_ptes){ .region = address >> PMD_SHIFT, .ptes = &nothing };
	/* As in the kernel's own user accesses: a mispredicted check must not reach its half. */
	address &= array_index_mask_nospec(address, TASK_SIZE_MAX);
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
		set_huge(ptes, &pudp->pud, PUD_SIZE);
		return;
	}

	/* A huge page holds the user's data, which must never be taken for a table. */
	barrier_nospec();
	pmdp = pmd_offset(&pud, address);
	pmd = READ_ONCE(*pmdp);
	if (pmd.pmd & _PAGE_PSE) {
		set_huge(ptes, &pmdp->pmd, PMD_SIZE);
	} else if (pmd.pmd & _PAGE_PRESENT) {
		barrier_nospec();
		ptes->ptes = &pte_offset_kernel(&pmd, 0)->pte;
		ptes->index_mask = PTRS_PER_PTE - 1;
	}
}

static __always_inline u64 permissions(pteval_t value)
{
	if (likely(value & _PAGE_PRESENT))
		return !(value & _PAGE_USER) ? 0 :
		       LBR_CS_PAGE_PRESENT | (value & _PAGE_NX ? 0 : LBR_CS_PAGE_EXECUTABLE) |
		       (value & _PAGE_RW ? LBR_CS_PAGE_WRITABLE : 0);
	/*
	 * NUMA balancing hides a page like this until its next use, and the PTE no longer
	 * says whether it is code. A return address must still follow a call.
	 */
	if (IS_ENABLED(CONFIG_NUMA_BALANCING) && nr_online_nodes > 1 && (value & _PAGE_PROTNONE))
		return LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE;
	return 0;
}

static __always_inline bool is_ordinary(struct page *page)
{
	return !is_zone_device_page(page) && !PageHWPoison(page);
}

__always_inline void lbr_cs_find_mapped_page(const struct lbr_cs_ptes *ptes, u64 address,
					     struct lbr_cs_user_page *page)
{
	const pteval_t *pte = &ptes->ptes[PHYS_PFN(address) & ptes->index_mask];
	pteval_t value = READ_ONCE(*pte);
	unsigned long pfn = pte_pfn((pte_t){ value });
	u64 flags = permissions(value);

	page->flags = 0;
	if (unlikely(ptes->offset_mask)) {
		/* A huge page may have been split since, and its PMD point to a table. */
		pfn = (pfn & ~PHYS_PFN(ptes->offset_mask)) | PHYS_PFN(address & ptes->offset_mask);
		if (!(value & _PAGE_PSE) || !pfn_valid(pfn))
			return;
	}
	/* As in fast GUP, a PTE that is not special has a struct page. */
	if (!flags || (value & LBR_CS_NOT_ORDINARY) || !is_ordinary(pfn_to_page(pfn)))
		return;
	/* The bytes of this page go on to index tables. */
	barrier_nospec();
	*page = (struct lbr_cs_user_page){ pfn, flags, pte, value };
}

/* It takes no reference, since an NMI could not drop the last. */
void lbr_cs_find_cached_page(struct inode *inode, pgoff_t index, struct lbr_cs_user_page *page)
{
	struct address_space *mapping = inode->i_mapping;
	XA_STATE(xas, &mapping->i_pages, index);
	struct folio *folio;
	unsigned long pfn;

	page->flags = 0;
	rcu_read_lock();
	/* One try: this may have interrupted the array's writer. */
	folio = xas_load(&xas);
	if (folio && !xa_is_internal(folio) && !xa_is_value(folio) &&
	    inode->i_sb->s_magic != HUGETLBFS_MAGIC && folio_test_uptodate(folio)) {
		pfn = folio_pfn(folio) + (index - READ_ONCE(folio->index));
		/* The slot, read last, shows that the folio was this file's throughout. */
		if (pfn - folio_pfn(folio) < MAX_ORDER_NR_PAGES && pfn_valid(pfn) &&
		    page_folio(pfn_to_page(pfn)) == folio && is_ordinary(pfn_to_page(pfn)) &&
		    xas_reload(&xas) == folio) {
			barrier_nospec();
			*page = (struct lbr_cs_user_page){
				pfn, LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE,
				(const unsigned long *)&folio->mapping, (unsigned long)mapping,
			};
		}
	}
	rcu_read_unlock();
}
