/* SPDX-License-Identifier: GPL-2.0 */
/* The table of tracked tasks. */
#ifndef LBR_CS_TASK_H
#define LBR_CS_TASK_H

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/sched.h>

#include "lbr/stack.h"

/* The table is never resized, so a look-up never retries, whatever an NMI interrupted. */
#define LBR_CS_TASK_BITS	13

/**
 * struct lbr_cs_task - a tracked task, freed by RCU
 * @node: in the table
 * @task: the key, with a reference
 * @keep_until: without an event, tracking lapses at this time, in jiffies
 * @dropped: in a list of those that left the table, and wait to be freed
 * @rcu: for freeing
 * @stack: written only by the CPU that runs the task, with IRQs off
 */
struct lbr_cs_task {
	struct hlist_node node;
	struct task_struct *task;
	unsigned long keep_until;
	struct list_head dropped;
	struct rcu_head rcu;
	struct lbr_cs_stack stack;
};

extern struct hlist_head *lbr_cs_tasks;

int lbr_cs_tasks_start(void);
void lbr_cs_tasks_stop(void);

static inline struct hlist_head *lbr_cs_task_bucket(const struct task_struct *task)
{
	return &lbr_cs_tasks[hash_ptr(task, LBR_CS_TASK_BITS)];
}

/* Any context, with IRQs off or under rcu_read_lock(). The result lasts as long. */
static __always_inline struct lbr_cs_task *lbr_cs_task_find(const struct task_struct *task)
{
	struct lbr_cs_task *tracked;

	hlist_for_each_entry_rcu_notrace(tracked, lbr_cs_task_bucket(task), node)
		if (tracked->task == task)
			break;
	return tracked;
}

/*
 * Find a task, or add it with no saved calls. Return NULL if it is exiting or
 * memory is short. Any context but an NMI, under rcu_read_lock().
 */
struct lbr_cs_task *lbr_cs_task_add(struct task_struct *task, unsigned long keep_until);

/* Process context. Call lbr_cs_task_free() on what it returns, once no CPU's ring uses it. */
struct lbr_cs_task *lbr_cs_task_remove(const struct task_struct *task);
void lbr_cs_task_free(struct lbr_cs_task *tracked);
/* The same for a list of them. It sleeps. */
void lbr_cs_tasks_free(struct list_head *dropped);

/*
 * Move tasks from the table to @dropped: those that are exiting, and those past their
 * keep_until for which @keep returns false. @keep is called under RCU. May sleep.
 */
void lbr_cs_tasks_expire(bool (*keep)(struct task_struct *task), struct list_head *dropped);

#endif
