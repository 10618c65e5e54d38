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

bool lbr_cs_task_is_profiled(struct task_struct *task)
{
	return atomic_long_read(&cpu_wide) || lbr_cs_task_has(task, lbr_cs_samples_user_chains);
}

/* Unlike allocation, this comes after all of perf's permission checks. */
void lbr_cs_event_installed(struct perf_event *event)
{
	if (!lbr_cs_samples_user_chains(event))
		return;
	/* The files that a task has before its exec are its launcher's. */
	if (event->hw.target ? !event->attr.enable_on_exec : atomic_long_inc_return(&cpu_wide) == 1)
		lbr_cs_prefetch_process(event->hw.target);
	lbr_cs_adoption_offer(event);
}

/* Whose stacks it takes, and whether a user's or the kernel's, shows only when it runs. */
void lbr_cs_event_of_program(const struct bpf_prog *program, enum perf_bpf_event_type type)
{
	if (type == PERF_BPF_EVENT_PROG_LOAD && program->call_get_stack)
		lbr_cs_prefetch_process(NULL);
}

void lbr_cs_event_mmap(struct vm_area_struct *vma)
{
	if (lbr_cs_note_mapping(vma) && lbr_cs_task_is_profiled(current))
		lbr_cs_prefetch_mapping(vma);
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
	lbr_cs_deferred_init(&search_work, system_long_wq, search_cpus);
	return 0;
}

/* At once for the switch's sake, and again in case the event that it finds is closing. */
int lbr_cs_events_find_older(void)
{
	search_cpus(NULL);
	if (atomic_long_read(&cpu_wide))
		lbr_cs_prefetch_process(NULL);
	lbr_cs_defer_reliably(&search_work);
	return 0;
}

void lbr_cs_events_stop(void)
{
	lbr_cs_deferred_cancel(&search_work);
}
