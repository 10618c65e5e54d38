// SPDX-License-Identifier: GPL-2.0
/* The table of tracked tasks. */
#include <linux/hash.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "lbr/task.h"
#include "stats.h"

/* How many tasks a filter visits between chances to reschedule. */
#define FILTER_BATCH	256

static_assert(sizeof(struct lbr_cs_task) <= 640);

/* Users do not choose the addresses of tasks, so one multiplication will do. */
static u32 hash_task(const void *key, u32 length, u32 seed)
{
	return hash_64(*(const unsigned long *)key ^ seed, 32);
}

/* The default would call memcmp() at each context switch. */
static int compare_task(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct lbr_cs_task *tracked = object;

	return tracked->task != *(struct task_struct *const *)arg->key;
}

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct lbr_cs_task, node),
	.key_offset = offsetof(struct lbr_cs_task, task),
	.key_len = sizeof(struct task_struct *),
	.hashfn = hash_task,
	.obj_cmpfn = compare_task,
	.automatic_shrinking = true,
};

static struct rhashtable table;
static struct kmem_cache *task_cache;

/* Orders adding against exit: PF_EXITING is set before the exit takes this lock. */
static DEFINE_SPINLOCK(table_lock);

struct lbr_cs_task *lbr_cs_task_find(const struct task_struct *task)
{
	struct lbr_cs_task *tracked;

	/* Every caller is a reader already. This only tells lockdep that IRQs off counts. */
	rcu_lock_acquire(&rcu_lock_map);
	tracked = rhashtable_lookup(&table, &task, table_params);
	rcu_lock_release(&rcu_lock_map);
	return tracked;
}

static struct lbr_cs_task *insert(struct task_struct *task, unsigned long keep_until)
{
	struct lbr_cs_task *tracked = kmem_cache_zalloc(task_cache, GFP_NOWAIT | __GFP_NOWARN);

	if (tracked) {
		tracked->task = task;
		tracked->keep_until = keep_until;
		if (!rhashtable_insert_fast(&table, &tracked->node, table_params))
			return tracked;
		kmem_cache_free(task_cache, tracked);
	}
	lbr_cs_count(LBR_CS_TRACKING_FAILURES);
	return NULL;
}

struct lbr_cs_task *lbr_cs_task_add(struct task_struct *task, unsigned long keep_until)
{
	struct lbr_cs_task *tracked;

	spin_lock(&table_lock);
	tracked = lbr_cs_task_find(task);
	if (tracked && time_after(keep_until, READ_ONCE(tracked->keep_until)))
		WRITE_ONCE(tracked->keep_until, keep_until);
	if (!tracked && !(READ_ONCE(task->flags) & (PF_EXITING | PF_KTHREAD)))
		tracked = insert(task, keep_until);
	spin_unlock(&table_lock);
	return tracked;
}

struct lbr_cs_task *lbr_cs_task_remove(const struct task_struct *task)
{
	struct lbr_cs_task *tracked;

	spin_lock(&table_lock);
	tracked = lbr_cs_task_find(task);
	if (tracked)
		rhashtable_remove_fast(&table, &tracked->node, table_params);
	spin_unlock(&table_lock);
	return tracked;
}

static void free_now(void *tracked, void *unused)
{
	kmem_cache_free(task_cache, tracked);
}

static void free_after_readers(struct rcu_head *rcu)
{
	free_now(container_of(rcu, struct lbr_cs_task, rcu), NULL);
}

void lbr_cs_task_free(struct lbr_cs_task *tracked)
{
	call_rcu(&tracked->rcu, free_after_readers);
}

void lbr_cs_tasks_filter(bool (*keep)(struct lbr_cs_task *tracked), struct list_head *dropped)
{
	struct lbr_cs_task *tracked;
	struct rhashtable_iter iter;
	unsigned int visited = 0;

	rhashtable_walk_enter(&table, &iter);
	rhashtable_walk_start(&iter);
	while ((tracked = rhashtable_walk_next(&iter))) {
		if (IS_ERR(tracked))
			continue;

		/* Under the lock, a task that is still in the table has not exited. */
		spin_lock(&table_lock);
		if (lbr_cs_task_find(tracked->task) == tracked && !keep(tracked)) {
			rhashtable_remove_fast(&table, &tracked->node, table_params);
			list_add(&tracked->dropped, dropped);
		}
		spin_unlock(&table_lock);

		if (++visited % FILTER_BATCH == 0) {
			rhashtable_walk_stop(&iter);
			cond_resched();
			rhashtable_walk_start(&iter);
		}
	}
	rhashtable_walk_stop(&iter);
	rhashtable_walk_exit(&iter);
}

unsigned int lbr_cs_task_count(void)
{
	return atomic_read(&table.nelems);
}

int lbr_cs_tasks_start(void)
{
	int err;

	task_cache = KMEM_CACHE(lbr_cs_task, 0);
	if (!task_cache)
		return -ENOMEM;
	err = rhashtable_init(&table, &table_params);
	if (err)
		kmem_cache_destroy(task_cache);
	return err;
}

void lbr_cs_tasks_stop(void)
{
	rhashtable_free_and_destroy(&table, free_now, NULL);
	atomic_set(&table.nelems, 0);
	rcu_barrier();
	kmem_cache_destroy(task_cache);
}
