/* SPDX-License-Identifier: GPL-2.0 */
/* The table of tracked tasks. */
#ifndef LBR_CS_TASK_H
#define LBR_CS_TASK_H

#include <linux/rhashtable-types.h>
#include <linux/sched.h>

#include "lbr/stack.h"

/**
 * struct lbr_cs_task - a tracked task, freed by RCU
 * @node: in the table
 * @task: the key. It holds no reference, since the task's exit removes this.
 * @keep_until: without an event, tracking lapses at this time, in jiffies
 * @has_event: an event that wants user chains was last seen attached
 * @frame_is_held: samples use @held_ip and @held_sp. Only the task writes the three.
 * @held_ip: the user's IP, from before a signal's delivery or return
 * @held_sp: its stack pointer, likewise
 * @dropped: in a list of those that left the table, and wait to be freed
 * @rcu: for freeing
 * @stack: written only by the CPU that runs the task, with IRQs off
 */
struct lbr_cs_task {
	struct rhash_head node;
	struct task_struct *task;
	unsigned long keep_until;
	bool has_event;
	bool frame_is_held;
	unsigned long held_ip, held_sp;
	struct list_head dropped;
	struct rcu_head rcu;
	struct lbr_cs_stack stack;
};

int lbr_cs_tasks_start(void);
void lbr_cs_tasks_stop(void);
unsigned int lbr_cs_task_count(void);

/* Any context, with IRQs off, a spinlock or rcu_read_lock(). The result lasts as long. */
struct lbr_cs_task *lbr_cs_task_find(const struct task_struct *task);

/*
 * Find a task, or add it with an unknown stack. Return NULL if it is exiting
 * or memory is short. Process context under rcu_read_lock(); never sleeps.
 */
struct lbr_cs_task *lbr_cs_task_add(struct task_struct *task, unsigned long keep_until);

/* Process context. Call lbr_cs_task_free() on what it returns, once no CPU has it. */
struct lbr_cs_task *lbr_cs_task_remove(const struct task_struct *task);
void lbr_cs_task_free(struct lbr_cs_task *tracked);

/* Remove onto @dropped each task that @keep, called under RCU, refuses. May sleep. */
void lbr_cs_tasks_filter(bool (*keep)(struct lbr_cs_task *tracked), struct list_head *dropped);

#endif
