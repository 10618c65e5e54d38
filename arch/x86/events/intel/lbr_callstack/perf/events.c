// SPDX-License-Identifier: GPL-2.0
/* Which perf events want user call chains, and of which tasks. */
#include <linux/bpf.h>

#include "deferred.h"
#include "files/loader.h"
#include "perf/adoption.h"
#include "perf/contexts.h"
#include "perf/events.h"
#include "perf/pmus.h"

/*
 * Non-zero while a CPU-wide or cgroup event wants user chains. Each new one adds to it.
 * Only a search of all CPUs clears it, since some are older than the hooks.
 */
static atomic_long_t cpu_wide;
static struct lbr_cs_deferred search_work;

/* How many BPF programs that take stacks have been loaded since @hooked_since, and are still. */
static atomic_t stack_programs;
static u64 hooked_since;

static bool cpu_is_profiled(int cpu)
{
	struct perf_event_context *context;
	unsigned int index;
	bool found = false;

	for (index = 0; !found && (context = lbr_cs_cpu_context(cpu, index)); index++) {
		/* This waits for an event that has passed the hook, but is not yet listed. */
		mutex_lock(&context->mutex);
		found = lbr_cs_context_has(context, lbr_cs_samples_user_chains);
		mutex_unlock(&context->mutex);
	}
	return found;
}

static void search_cpus(struct lbr_cs_deferred *deferred)
{
	long before = atomic_long_read(&cpu_wide);
	int cpu;

	for_each_possible_cpu(cpu) {
		if (cpu_is_profiled(cpu)) {
			atomic_long_inc(&cpu_wide);
			return;
		}
		cond_resched();
	}
	atomic_long_cmpxchg(&cpu_wide, before, 0);
}

static bool is_profiled(struct task_struct *task)
{
	return atomic_long_read(&cpu_wide) || atomic_read(&stack_programs) ||
	       lbr_cs_task_has(task, lbr_cs_samples_user_chains);
}

/* Unlike an event's allocation, this comes after all of perf's permission checks. */
void lbr_cs_event_installed(struct perf_event *event)
{
	if (!lbr_cs_samples_user_chains(event))
		return;
	/* Until it execs, such a task maps its launcher's files, whose tables nobody needs. */
	if (event->hw.target ? !event->attr.enable_on_exec : atomic_long_inc_return(&cpu_wide) == 1)
		lbr_cs_load_ahead(event->hw.target);
	lbr_cs_adoption_offer(event);
}

/* Whose stacks a program takes shows only when it runs, so it counts as profiling everyone. */
void lbr_cs_event_of_program(const struct bpf_prog *program, enum perf_bpf_event_type type)
{
	if (!program->call_get_stack)
		return;
	if (type == PERF_BPF_EVENT_PROG_LOAD)
		lbr_cs_load_ahead(NULL);
	/* The hook may have missed an older program's loading, so its end must not count. */
	if (program->aux->load_time > READ_ONCE(hooked_since))
		atomic_add(type == PERF_BPF_EVENT_PROG_LOAD ? 1 : -1, &stack_programs);
}

void lbr_cs_event_mmap(struct vm_area_struct *vma)
{
	lbr_cs_note_mapping(vma, is_profiled(current));
}

void lbr_cs_event_fork(struct task_struct *child)
{
	if (child->mm && current->mm && child->mm != current->mm && is_profiled(child))
		lbr_cs_note_fork(child);
}

/* This also sees events that failed early, or that came before the hooks. */
void lbr_cs_event_freed(struct perf_event *event)
{
	if (event->parent || !lbr_cs_samples_user_chains(event))
		return;
	if (!event->hw.target)
		lbr_cs_defer_reliably(&search_work);
	lbr_cs_adoption_end(event);
}

int lbr_cs_events_start(void)
{
	atomic_long_set(&cpu_wide, 0);
	atomic_set(&stack_programs, 0);
	WRITE_ONCE(hooked_since, U64_MAX);
	lbr_cs_deferred_init(&search_work, system_long_wq, search_cpus);
	return 0;
}

/*
 * Look for CPU-wide events that are older than the hooks. The search runs once more in a
 * worker, since an event that it finds may be closing, and may have passed the hook too early.
 */
int lbr_cs_events_find_older(void)
{
	WRITE_ONCE(hooked_since, ktime_get_boottime_ns());
	search_cpus(NULL);
	if (atomic_long_read(&cpu_wide))
		lbr_cs_load_ahead(NULL);
	lbr_cs_defer_reliably(&search_work);
	return 0;
}

void lbr_cs_events_stop(void)
{
	lbr_cs_deferred_cancel(&search_work);
}
