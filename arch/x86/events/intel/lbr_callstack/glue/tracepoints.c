// SPDX-License-Identifier: GPL-2.0
/* The scheduler's tracepoints, which only the ring needs. Probes may not sleep. */
#include <linux/binfmts.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "glue/tracepoints.h"
#include "lbr/lbr.h"

/* IRQs off, under the run queue's lock. */
static void on_switch(void *data, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	lbr_cs_lbr_switch_to(next);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	lbr_cs_lbr_task_forks(child);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	lbr_cs_lbr_task_execs(bprm->secureexec);
}

static void on_exit(void *data, LBR_CS_EXIT_PROBE_ARGS)
{
	lbr_cs_lbr_task_exits();
}

/* The exit probe is registered first and removed last, so that no tracked task exits unseen. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_switch", on_switch },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
};

/* These tracepoints are not exported by name. */
static void find_probe(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

static void unregister_probes(unsigned int count)
{
	struct probe *probe;

	for (probe = probes + count; probe-- > probes;)
		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	tracepoint_synchronize_unregister();
}

int lbr_cs_tracepoints_start(void)
{
	unsigned int i;

	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_exit(on_exit);

	if (!lbr_cs_lbr_depth())
		return 0;
	for_each_kernel_tracepoint(find_probe, NULL);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		int err = -ENOENT;

		if (probes[i].tracepoint)
			err = tracepoint_probe_register(probes[i].tracepoint, probes[i].function,
							NULL);
		if (err) {
			unregister_probes(i);
			return err;
		}
	}
	return 0;
}

void lbr_cs_tracepoints_stop(void)
{
	if (lbr_cs_lbr_depth())
		unregister_probes(ARRAY_SIZE(probes));
}
