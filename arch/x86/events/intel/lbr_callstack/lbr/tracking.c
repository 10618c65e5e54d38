// SPDX-License-Identifier: GPL-2.0
/*
 * Which tasks are tracked, and for how long.
 *
 * A task is tracked while it has an event that wants user chains, while any
 * CPU-wide or cgroup event does, and for a while after a request for its chain,
 * which is all that BPF shows of itself. Nothing counts events per task: a sweep
 * looks at them again each second.
 */
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "lbr/owner.h"
#include "lbr/task.h"
#include "lbr/tracking.h"
#include "perf/events.h"
#include "stats.h"

#define SWEEP_PERIOD	HZ
#define REQUEST_LEASE	(7 * HZ)
/* A new event joins its task's context a moment after the hook. */
#define INSTALL_LEASE	(HZ / 2)
#define REQUEST_BITS	6

/* The IDs of the CPU-wide and cgroup events that want user chains. */
static DEFINE_XARRAY(cpu_wide_events);

/* PIDs that wait to be tracked, written from NMIs. A lost one asks again. */
static pid_t requests[1 << REQUEST_BITS];

static bool tracks_all(void)
{
	return !xa_empty(&cpu_wide_events);
}

/* Under rcu_read_lock(). Without an event to keep it, the task gets @lease. */
static struct lbr_cs_task *track(struct task_struct *task, unsigned long lease)
{
	bool has_event = lbr_cs_task_has_event(task);
	struct lbr_cs_task *tracked;

	if (has_event || tracks_all())
		lease = 0;
	else if (!lease)
		return NULL;

	tracked = lbr_cs_task_add(task, jiffies + lease);
	if (tracked)
		WRITE_ONCE(tracked->has_event, has_event);
	return tracked;
}

void lbr_cs_arming_survey(void)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread)
		track(thread, 0);
	rcu_read_unlock();
	lbr_cs_cpus_follow_table();
}

static void survey_by_work(struct work_struct *work)
{
	lbr_cs_arming_survey();
}

static DECLARE_WORK(survey_work, survey_by_work);

static bool is_still_wanted(struct lbr_cs_task *tracked)
{
	bool has_event = lbr_cs_task_has_event(tracked->task);

	WRITE_ONCE(tracked->has_event, has_event);
	return has_event || tracks_all() || time_before(jiffies, READ_ONCE(tracked->keep_until));
}

static void sweep(struct work_struct *work)
{
	struct lbr_cs_task *tracked, *next;
	LIST_HEAD(dropped);

	if (lbr_cs_task_count() && !tracks_all())
		lbr_cs_tasks_filter(is_still_wanted, &dropped);
	if (!list_empty(&dropped))
		lbr_cs_cpus_follow_table();
	list_for_each_entry_safe(tracked, next, &dropped, dropped)
		lbr_cs_task_free(tracked);
	queue_delayed_work(system_long_wq, to_delayed_work(work), SWEEP_PERIOD);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep);

void lbr_cs_arm_task(struct task_struct *task)
{
	struct lbr_cs_task *tracked;

	rcu_read_lock();
	tracked = lbr_cs_task_add(task, jiffies + INSTALL_LEASE);
	if (tracked)
		WRITE_ONCE(tracked->has_event, true);
	rcu_read_unlock();
	lbr_cs_cpus_follow_task(task);
}

void lbr_cs_arm_all(u64 event_id)
{
	bool first = !tracks_all();

	if (xa_err(xa_store(&cpu_wide_events, event_id, xa_mk_value(0), GFP_NOWAIT | __GFP_NOWARN)))
		lbr_cs_count(LBR_CS_TRACKING_FAILURES);
	else if (first)
		queue_work(system_long_wq, &survey_work);
}

void lbr_cs_disarm(u64 event_id)
{
	xa_erase(&cpu_wide_events, event_id);
	if (!tracks_all())
		mod_delayed_work(system_long_wq, &sweep_work, 0);
}

static void serve_requests(struct work_struct *work)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(requests); i++) {
		pid_t pid = xchg(&requests[i], 0);
		struct task_struct *task;

		rcu_read_lock();
		task = pid ? pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID) : NULL;
		if (task && track(task, REQUEST_LEASE))
			lbr_cs_cpus_follow_task(task);
		rcu_read_unlock();
	}
}

static DECLARE_WORK(request_work, serve_requests);

static void queue_requests(struct irq_work *work)
{
	queue_work(system_highpri_wq, &request_work);
}

static DEFINE_IRQ_WORK(request_irq_work, queue_requests);

void lbr_cs_arm_by_request(void)
{
	struct lbr_cs_task *tracked = lbr_cs_cpu_tracked_task();

	if (likely(tracked)) {
		if (!READ_ONCE(tracked->has_event) && !tracks_all())
			WRITE_ONCE(tracked->keep_until, jiffies + REQUEST_LEASE);
	} else if (!(current->flags & PF_EXITING)) {
		WRITE_ONCE(requests[hash_32(current->pid, REQUEST_BITS)], current->pid);
		irq_work_queue(&request_irq_work);
	}
}

static unsigned long lease_left(void)
{
	struct lbr_cs_task *tracked = lbr_cs_task_find(current);

	return tracked ? max_t(long, READ_ONCE(tracked->keep_until) - jiffies, 0) : 0;
}

/* In the parent, before the child first runs. */
void lbr_cs_arming_fork(struct task_struct *child)
{
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
	struct lbr_cs_task *tracked;

	rcu_read_lock();
	tracked = track(child, lease_left());
	/* A child on a stack of its own, such as a thread, returns from none of these. */
	if (tracked && task_pt_regs(child)->sp == task_pt_regs(current)->sp) {
		local_irq_disable();
		lbr_cs_stack_push(&tracked->stack, calls, lbr_cs_cpu_read_calls(calls));
		local_irq_enable();
	}
	rcu_read_unlock();
}

void lbr_cs_arming_exec(bool gained_privilege)
{
	/* perf has detached the events of those who may no longer watch. */
	if (gained_privilege)
		lbr_cs_arming_exit();

	rcu_read_lock();
	track(current, 0);
	rcu_read_unlock();
	lbr_cs_cpu_forget_calls();
}

void lbr_cs_arming_exit(void)
{
	struct lbr_cs_task *tracked = lbr_cs_task_remove(current);

	if (!tracked)
		return;
	lbr_cs_cpu_follow_table();
	lbr_cs_task_free(tracked);
}

int lbr_cs_arming_start(void)
{
	queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
	return 0;
}

void lbr_cs_arming_stop(void)
{
	irq_work_sync(&request_irq_work);
	cancel_work_sync(&request_work);
	cancel_work_sync(&survey_work);
	cancel_delayed_work_sync(&sweep_work);
	memset(requests, 0, sizeof(requests));
	xa_destroy(&cpu_wide_events);
}
