/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look at another process's address space without being one of its users, as the OOM reaper
 * does. The last user tears an address space down. If that were us, the process's program and
 * mounts would stay busy after wait() has returned.
 */
#ifndef LBR_CS_VISIT_H
#define LBR_CS_VISIT_H

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

/* @task's address space, or NULL. This keeps only the struct alive, until mmdrop(). */
static inline struct mm_struct *lbr_cs_grab_mm(struct task_struct *task)
{
	struct mm_struct *mm;

	task_lock(task);
	mm = task->flags & PF_KTHREAD ? NULL : task->mm;
	if (mm)
		mmgrab(mm);
	task_unlock(task);
	return mm;
}

/*
 * This only tries the mmap lock, whose holder may be stalled. exit_mmap() takes the lock for
 * writing before it frees VMAs and page tables, so those last until mmap_read_unlock().
 */
static inline bool lbr_cs_try_lock_mm(struct mm_struct *mm)
{
	if (!mmap_read_trylock(mm))
		return false;
	if (atomic_read(&mm->mm_users))
		return true;
	mmap_read_unlock(mm);
	return false;
}

#endif
