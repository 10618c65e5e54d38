// SPDX-License-Identifier: GPL-2.0
/* The table of tracked tasks. */
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "lbr/lbr.h"
#include "lbr/task.h"
#include "stats.h"

#define NR_BUCKETS	BIT(LBR_CS_TASK_BITS)

static_assert(sizeof(struct lbr_cs_task) <= 640);

struct hlist_head *lbr_cs_tasks __read_mostly;
static struct kmem_cache *task_cache;

/* Guards changes to the table, and nr_tasks. Interrupts add tasks too. */
static DEFINE_SPINLOCK(table_lock);
static unsigned int nr_tasks;

static struct lbr_cs_task *insert(struct task_struct *task, unsigned long keep_until)
{
	struct lbr_cs_task *tracked = kmem_cache_zalloc(task_cache, GFP_NOWAIT | __GFP_NOWARN);

	if (!tracked) {
		lbr_cs_count(LBR_CS_TRACKING_FAILURES);
		return NULL;
	}
	tracked->task = get_task_struct(task);
	tracked->keep_until = keep_until;
	hlist_add_head_rcu(&tracked->node, lbr_cs_task_bucket(task));
	WRITE_ONCE(nr_tasks, nr_tasks + 1);
	return tracked;
}

/* A task that begins to exit just now may still be added. The next sweep removes it. */
struct lbr_cs_task *lbr_cs_task_add(struct task_struct *task, unsigned long keep_until)
{
	struct lbr_cs_task *tracked;
	unsigned long flags;

	spin_lock_irqsave(&table_lock, flags);
	tracked = lbr_cs_task_find(task);
	if (tracked && time_after(keep_until, READ_ONCE(tracked->keep_until)))
		WRITE_ONCE(tracked->keep_until, keep_until);
	if (!tracked && !(READ_ONCE(task->flags) & (PF_EXITING | PF_KTHREAD)))
		tracked = insert(task, keep_until);
	spin_unlock_irqrestore(&table_lock, flags);
	return tracked;
}

static bool is_exiting(const struct lbr_cs_task *tracked)
{
	return READ_ONCE(tracked->task->flags) & PF_EXITING;
}

static bool time_is_up(const struct lbr_cs_task *tracked)
{
	return time_after(jiffies, READ_ONCE(tracked->keep_until));
}

/* Return false if it was removed meanwhile or, unless @forced, if keep_until was extended. */
static bool unlink(struct lbr_cs_task *tracked, bool forced)
{
	unsigned long flags;
	bool unlinked;

	spin_lock_irqsave(&table_lock, flags);
	unlinked = !hlist_unhashed(&tracked->node) && (forced || time_is_up(tracked));
	if (unlinked) {
		hlist_del_init_rcu(&tracked->node);
		WRITE_ONCE(nr_tasks, nr_tasks - 1);
	}
	spin_unlock_irqrestore(&table_lock, flags);
	return unlinked;
}

struct lbr_cs_task *lbr_cs_task_remove(const struct task_struct *task)
{
	struct lbr_cs_task *tracked;

	rcu_read_lock();
	tracked = lbr_cs_task_find(task);
	if (tracked && !unlink(tracked, true))
		tracked = NULL;
	rcu_read_unlock();
	return tracked;
}

static void free_now(struct lbr_cs_task *tracked)
{
	put_task_struct(tracked->task);
	kmem_cache_free(task_cache, tracked);
}

static void free_after_readers(struct rcu_head *rcu)
{
	free_now(container_of(rcu, struct lbr_cs_task, rcu));
}

void lbr_cs_task_free(struct lbr_cs_task *tracked)
{
	call_rcu(&tracked->rcu, free_after_readers);
}

/* With call_rcu(), thousands of callbacks would run in one softirq, for milliseconds. */
void lbr_cs_tasks_free(struct list_head *dropped)
{
	struct lbr_cs_task *tracked, *next;

	synchronize_rcu();
	list_for_each_entry_safe(tracked, next, dropped, dropped) {
		free_now(tracked);
		cond_resched();
	}
}

void lbr_cs_tasks_expire(bool (*keep)(struct task_struct *task), struct list_head *dropped)
{
	struct lbr_cs_task *tracked;
	struct hlist_head *bucket;

	for (bucket = lbr_cs_tasks; bucket < lbr_cs_tasks + NR_BUCKETS; bucket++) {
		if (hlist_empty(bucket))
			continue;
		rcu_read_lock();
		hlist_for_each_entry_rcu(tracked, bucket, node) {
			bool exiting = is_exiting(tracked);

			if ((exiting || (time_is_up(tracked) && !keep(tracked->task))) &&
			    unlink(tracked, exiting))
				list_add(&tracked->dropped, dropped);
		}
		rcu_read_unlock();
		cond_resched();
	}
}

unsigned int lbr_cs_lbr_tracked_tasks(void)
{
	return READ_ONCE(nr_tasks);
}

int lbr_cs_tasks_start(void)
{
	lbr_cs_tasks = kvcalloc(NR_BUCKETS, sizeof(*lbr_cs_tasks), GFP_KERNEL);
	if (!lbr_cs_tasks)
		return -ENOMEM;
	task_cache = KMEM_CACHE(lbr_cs_task, 0);
	if (task_cache)
		return 0;
	kvfree(lbr_cs_tasks);
	return -ENOMEM;
}

void lbr_cs_tasks_stop(void)
{
	struct lbr_cs_task *tracked;
	struct hlist_head *bucket;
	struct hlist_node *next;

	for (bucket = lbr_cs_tasks; bucket < lbr_cs_tasks + NR_BUCKETS; bucket++) {
		hlist_for_each_entry_safe(tracked, next, bucket, node) {
			free_now(tracked);
			cond_resched();
		}
	}
	WRITE_ONCE(nr_tasks, 0);
	kvfree(lbr_cs_tasks);
	rcu_barrier();
	kmem_cache_destroy(task_cache);
}
