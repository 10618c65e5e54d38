// SPDX-License-Identifier: GPL-2.0
/*
 * Which tasks are tracked, and for how long.
 *
 * A task is tracked while one of its events, or any CPU-wide or cgroup event, asks for
 * branch records, and for a while after one of its chains wanted hints. Nothing counts
 * events per task: while any task is tracked, a sweep looks at them again each second.
 */
#include <linux/hash.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>
#include <linux/workqueue.h>

#include "deferred.h"
#include "lbr/cpus.h"
#include "lbr/lbr.h"
#include "lbr/task.h"
#include "lbr/tracking.h"

#define SWEEP_PERIOD	HZ
#define TIME_FOR_HINTS	(7 * HZ)
/* The hook runs just before a new event joins its task's context, where a sweep can see it. */
#define TIME_TO_INSTALL	(HZ / 2)
#define REQUEST_BITS	6

static bool (*has_own_event)(struct task_struct *task) __read_mostly;
static atomic_t cpu_wide_events;

/*
 * The PIDs of tasks that want hints and wait to be tracked. NMIs write here without a lock.
 * If two PIDs share a slot, the loser asks again at its next sample.
 */
static pid_t requests[1 << REQUEST_BITS];
static struct lbr_cs_deferred request_work;

static bool has_event(struct task_struct *task)
{
	return atomic_read(&cpu_wide_events) || has_own_event(task);
}

static void sweep(struct work_struct *work)
{
	LIST_HEAD(dropped);

	lbr_cs_tasks_expire(has_event, &dropped);
	if (!list_empty(&dropped)) {
		lbr_cs_cpus_follow_table();
		lbr_cs_tasks_free(&dropped);
	}
	if (lbr_cs_lbr_tracked_tasks())
		queue_delayed_work(system_long_wq, to_delayed_work(work), SWEEP_PERIOD);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep);

/* Under rcu_read_lock(). Even without an event, the task stays for @duration. */
static struct lbr_cs_task *track(struct task_struct *task, unsigned long duration)
{
	struct lbr_cs_task *tracked = lbr_cs_task_add(task, jiffies + duration);

	if (tracked)
		queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
	return tracked;
}

/* Return the PID after the one that was tracked, or 0 if there was none from @nr on. */
static int track_next_pid(int nr)
{
	struct task_struct *task;
	struct pid *pid;

	rcu_read_lock();
	pid = find_ge_pid(nr, &init_pid_ns);
	nr = pid ? pid_nr(pid) + 1 : 0;
	task = pid_task(pid, PIDTYPE_PID);
	/* The grace period keeps a concurrent sweep, which saw no event, from dropping the task. */
	if (task)
		track(task, TIME_TO_INSTALL);
	rcu_read_unlock();
	return nr;
}

/* By PID, since a walk of the task list could not let go of RCU to reschedule. */
static void track_all(struct work_struct *work)
{
	int nr;

	for (nr = 1; nr && atomic_read(&cpu_wide_events); nr = track_next_pid(nr))
		cond_resched();
	lbr_cs_cpus_follow_table();
}

static DECLARE_WORK(track_all_work, track_all);

void lbr_cs_lbr_records_wanted(struct task_struct *task)
{
	if (task) {
		rcu_read_lock();
		track(task, TIME_TO_INSTALL);
		rcu_read_unlock();
		lbr_cs_cpus_follow_task(task);
	} else if (atomic_inc_return(&cpu_wide_events) == 1) {
		queue_work(system_long_wq, &track_all_work);
	}
}

void lbr_cs_lbr_records_unwanted(struct task_struct *task)
{
	if (task ? !atomic_read(&cpu_wide_events) : atomic_dec_and_test(&cpu_wide_events))
		mod_delayed_work(system_long_wq, &sweep_work, 0);
}

/*
 * This mostly runs in an interrupt of the task that asked, whose ring then starts at once.
 * A task on another CPU gets its ring at its next sample or context switch.
 */
static void serve_requests(struct lbr_cs_deferred *deferred)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(requests); i++) {
		pid_t pid = READ_ONCE(requests[i]) ? xchg(&requests[i], 0) : 0;
		struct task_struct *task;

		if (!pid)
			continue;
		rcu_read_lock();
		task = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
		if (task && track(task, TIME_FOR_HINTS) && task == current)
			lbr_cs_cpu_follow_table();
		rcu_read_unlock();
	}
}

void lbr_cs_lbr_want_hints(void)
{
	struct lbr_cs_task *tracked;

	if (!lbr_cs_ring_is_used())
		return;
	tracked = lbr_cs_task_find(current);
	if (tracked) {
		WRITE_ONCE(tracked->keep_until, jiffies + TIME_FOR_HINTS);
	} else if (!(current->flags & PF_EXITING)) {
		WRITE_ONCE(requests[hash_32(current->pid, REQUEST_BITS)], current->pid);
		lbr_cs_defer(&request_work);
	}
}

static unsigned long time_left(void)
{
	struct lbr_cs_task *tracked = lbr_cs_task_find(current);

	return tracked ? max_t(long, READ_ONCE(tracked->keep_until) - jiffies, 0) : 0;
}

static noinline void inherit_calls(struct lbr_cs_stack *stack)
{
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];

	local_irq_disable();
	lbr_cs_stack_push(stack, calls, lbr_cs_lbr_read_calls(calls));
	local_irq_enable();
}

/* Before the child first runs. */
void lbr_cs_lbr_task_forks(struct task_struct *child)
{
	struct lbr_cs_task *tracked = NULL;
	unsigned long duration;

	rcu_read_lock();
	duration = time_left();
	if (duration || has_event(child))
		tracked = track(child, duration);
	/* A child on a stack of its own, such as a thread, returns from none of the calls. */
	if (tracked && task_pt_regs(child)->sp == task_pt_regs(current)->sp)
		inherit_calls(&tracked->stack);
	rcu_read_unlock();
}

void lbr_cs_lbr_task_execs(bool gained_privilege)
{
	/* perf detaches a task's events when it gains privilege, so end its tracking too. */
	if (gained_privilege)
		lbr_cs_lbr_task_exits();

	rcu_read_lock();
	if (has_event(current))
		track(current, 0);
	rcu_read_unlock();
	lbr_cs_cpu_forget_calls();
}

void lbr_cs_lbr_task_exits(void)
{
	struct lbr_cs_task *tracked = lbr_cs_task_remove(current);

	if (!tracked)
		return;
	lbr_cs_cpu_follow_table();
	lbr_cs_task_free(tracked);
}

void __init lbr_cs_tracking_init(bool (*wants_records)(struct task_struct *task))
{
	has_own_event = wants_records;
}

void lbr_cs_tracking_start(void)
{
	memset(requests, 0, sizeof(requests));
	lbr_cs_deferred_init_irq(&request_work, serve_requests);
}

/* The sweep goes last, since the others queue it. */
void lbr_cs_tracking_stop(void)
{
	lbr_cs_deferred_cancel(&request_work);
	cancel_work_sync(&track_all_work);
	cancel_delayed_work_sync(&sweep_work);
}
