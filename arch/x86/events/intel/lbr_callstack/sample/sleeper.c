// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>

#include "compat.h"
#include "files/visit.h"
#include "sample/sleeper.h"
#include "sample/user_regs.h"

/* A number that changes whenever @task has run, or -1 while it may be running. */
static long sleep_count(const struct task_struct *task)
{
	if (task_is_running(task))
		return -1;
#ifdef CONFIG_SMP
	/* Pairs with the release in the scheduler's finish_task(), which follows the counting. */
	if (smp_load_acquire(&task->on_cpu))
		return -1;
#endif
	return (READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw)) & LONG_MAX;
}

/* A task gives up its address space under its lock, and its kernel stack only later. */
static int copy_registers(struct task_struct *task, const struct mm_struct *mm,
			  struct lbr_cs_sample *sample)
{
	struct pt_regs *regs;
	int err = -ESRCH;

	task_lock(task);
	if (task->mm == mm) {
		regs = task_pt_regs(task);
		lbr_cs_copy_regs(sample, regs);
		sample->allowance = LBR_CS_FULL_ALLOWANCE;
		err = user_64bit_mode(regs) ? 0 : -EOPNOTSUPP;
	}
	task_unlock(task);
	return err;
}

static void unwind(struct task_struct *task, struct mm_struct *mm, struct lbr_cs_buffer *buffer)
{
	struct lbr_cs_chain *chain = &buffer->chain;

	*chain = (struct lbr_cs_chain){ buffer->ips, LBR_CS_MAX_FRAMES, 0, LBR_CS_CUT_NO_CONTEXT };
	/* In exec the new address space comes well before the new registers. */
	if (!READ_ONCE(mm->end_code))
		return;
	if (lbr_cs_try_lock_mm(mm)) {
		rcu_read_lock();
		lbr_cs_memory_open_other(&buffer->memory, task, mm);
		lbr_cs_buffer_unwind(buffer, mm);
		rcu_read_unlock();
		mmap_read_unlock(mm);
	} else {
		chain->ip[0] = buffer->sample.ip;
		chain->nr = 1;
		chain->length = 1;
	}
}

int lbr_cs_unwind_sleeper(struct task_struct *task, struct lbr_cs_buffer *buffer)
{
	struct mm_struct *mm = task->flags & LBR_CS_PF_WORKERS ? NULL : lbr_cs_grab_mm(task);
	long count = sleep_count(task);
	int err;

	if (!mm)
		return -ESRCH;
	err = count < 0 ? -EAGAIN : copy_registers(task, mm, &buffer->sample);
	if (!err)
		unwind(task, mm, buffer);
	mmdrop(mm);
	/* What was read of the task comes before the second look at its count. */
	smp_rmb();
	return err ?: sleep_count(task) == count ? 0 : -EAGAIN;
}
