/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which files a profiled process has mapped as code. A sample cannot search the kernel's
 * own tree of VMAs, since it may not take the mmap lock.
 */
#ifndef LBR_CS_MAPPINGS_H
#define LBR_CS_MAPPINGS_H

#include <linux/mm.h>
#include <linux/refcount.h>

#include "files/mapping_array.h"
#include "files/quota.h"

/* A list with more is not complete, and samples find the other files by their pages. */
#define LBR_CS_MAX_MAPPINGS	16384

/**
 * struct lbr_cs_mappings - the list of one address space. It is freed by RCU.
 * @users: the address spaces that have it, since a forked child shares its parent's
 * @count: entries in @at
 * @bytes: what this takes of the quota, which often leaves room for more entries
 * @was_shared: another address space has had it, so it never changes again
 * @rcu: for freeing
 * @at: sorted by address
 */
struct lbr_cs_mappings {
	refcount_t users;
	unsigned int count;
	u32 bytes;
	bool was_shared;
	struct rcu_head rcu;
	struct lbr_cs_mapping at[];
};

static inline bool lbr_cs_maps_code_file(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_EXEC | VM_IO | VM_PFNMAP)) == VM_EXEC && vma->vm_file &&
	       S_ISREG(vma->vm_file->f_mapping->host->i_mode);
}

/*
 * Any context, under RCU or with IRQs off. Return @mm's list, or NULL. What is on a list is
 * true, or has been unmapped with nothing in its place. Unless @is_complete, there may be more.
 */
const struct lbr_cs_mappings *lbr_cs_mappings_of(const struct mm_struct *mm, bool *is_complete);

/* An empty list with room for @count mappings, or NULL. */
struct lbr_cs_mappings *lbr_cs_alloc_mappings(unsigned int count, enum lbr_cs_urgency urgency);
void lbr_cs_put_mappings(struct lbr_cs_mappings *list);

/*
 * The rest never wait. They take spinlocks and allocate, unless said otherwise. Those that
 * return a bool say whether the address space has a complete list afterwards.
 *
 * Under the mmap lock: fill in @list, which has @room, and hand it to @mm.
 */
bool lbr_cs_list_mappings(struct mm_struct *mm, struct lbr_cs_mappings *list, unsigned int room);
bool lbr_cs_share_mappings(struct mm_struct *parent, struct mm_struct *child);

/*
 * Under the mmap lock, for a @vma that is new, has moved or has other permissions.
 * Unless it @may_allocate, this takes no lock, and a list that would need a copy becomes
 * incomplete or void.
 */
bool lbr_cs_update_mappings(const struct vm_area_struct *vma, bool may_allocate);

/* This takes no lock either. A later sweep frees the list. */
void lbr_cs_forget_mappings(struct mm_struct *mm);

/* As an lbr_cs_sweeper, which may sleep. With @all, every list goes. */
void lbr_cs_sweep_mappings(unsigned long idle, unsigned long goal, bool all);

#endif
