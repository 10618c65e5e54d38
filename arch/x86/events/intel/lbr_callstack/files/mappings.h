/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which files a process has mapped as code. A page that is present names its file
 * itself. This is for the others, those that fork did not copy and private copies,
 * and it saves a busy process's samples a walk to the page of each frame.
 */
#ifndef LBR_CS_MAPPINGS_H
#define LBR_CS_MAPPINGS_H

#include <linux/mm.h>
#include <linux/refcount.h>

#include "files/stamp.h"

struct lbr_cs_mapping {
	u64 start, end;
	u64 offset;
	struct lbr_cs_stamp stamp;
};

/* By address. It never changes, and a forked child shares its parent's. */
struct lbr_cs_mappings {
	refcount_t users;
	unsigned int count;
	struct rcu_head rcu;
	struct lbr_cs_mapping at[];
};

static inline bool lbr_cs_maps_code_file(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_EXEC | VM_IO | VM_PFNMAP)) == VM_EXEC && vma->vm_file &&
	       S_ISREG(vma->vm_file->f_mapping->host->i_mode);
}

/* Quick enough for a hook, and for a worker to do it often. */
static inline bool lbr_cs_is_quick_to_list(const struct mm_struct *mm)
{
	return READ_ONCE(mm->map_count) <= 2000;
}

void lbr_cs_mappings_stop(void);

/*
 * Any context, under RCU or with IRQs off. Return @mm's list, or NULL. @changes is 0 if
 * that is complete, and otherwise differs after each change that it has missed.
 */
const struct lbr_cs_mappings *lbr_cs_mappings_of(const struct mm_struct *mm, unsigned int *changes);

/* The mapping at @address, or NULL. @list may be NULL. */
const struct lbr_cs_mapping *lbr_cs_find_mapping(const struct lbr_cs_mappings *list, u64 address);

/*
 * Make @mm's list anew. The caller holds a user of @mm. This only tries the mmap
 * lock, and sleeps only as @gfp allows. Return -EBUSY, -ENOMEM or 0.
 */
int lbr_cs_list_mappings(struct mm_struct *mm, gfp_t gfp);

/*
 * From hooks, which may not sleep. Sharing returns false if @child is left without a
 * list. Updating is for any mapping that is new, has moved or has other permissions.
 */
bool lbr_cs_share_mappings(struct mm_struct *parent, struct mm_struct *child);
void lbr_cs_update_mappings(const struct vm_area_struct *vma);
void lbr_cs_forget_mappings(struct mm_struct *mm);

#endif
