// SPDX-License-Identifier: GPL-2.0
/* The switch, and the adopted events that keep the module running without it. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "control.h"
#include "files/loader.h"
#include "glue/hooks.h"
#include "glue/notifiers.h"
#include "glue/tracepoints.h"
#include "lbr/owner.h"
#include "lbr/pt_bts.h"
#include "lbr/task.h"
#include "lbr/tracking.h"
#include "sample/chain.h"
#include "sample/nmi.h"

/*
 * Started in this order, and stopped in reverse. Each part uses only earlier
 * ones, except that all may call cpu.c, which does nothing until it is started.
 */
static const struct part {
	const char *name;
	int (*start)(void);
	void (*stop)(void);
} parts[] = {
	{ "the task table", lbr_cs_tasks_start, lbr_cs_tasks_stop },
	{ "the unwinder", lbr_cs_chains_start, lbr_cs_chains_stop },
	{ "the pager", lbr_cs_pager_start, lbr_cs_pager_stop },
	{ "the NMI handlers", lbr_cs_nmi_start, lbr_cs_nmi_stop },
	{ "the tracepoints", lbr_cs_tracepoints_start, lbr_cs_tracepoints_stop },
	{ "task tracking", lbr_cs_arming_start, lbr_cs_arming_stop },
	{ "the notifiers", lbr_cs_notifiers_start, lbr_cs_notifiers_stop },
	{ .stop = lbr_cs_exclusion_stop },
	{ "the hooks", lbr_cs_hooks_start, lbr_cs_hooks_stop },
	{ "the search for PT and BTS", lbr_cs_exclusion_survey },
	{ "the CPUs", lbr_cs_cpus_start, lbr_cs_cpus_stop },
};

/* Guards parts_running, and serialises the writers of the switch. */
static DEFINE_MUTEX(control_mutex);
static unsigned int parts_running;

/* Guards adopted_events, and orders its growth against turning the switch off. */
static DEFINE_SPINLOCK(adopted_lock);
static unsigned int adopted_events;

bool lbr_cs_switch __read_mostly;

static void stop_parts(void)
{
	while (parts_running) {
		const struct part *part = &parts[--parts_running];

		if (part->stop)
			part->stop();
	}
}

static int start_parts(void)
{
	for (; parts_running < ARRAY_SIZE(parts); parts_running++) {
		const struct part *part = &parts[parts_running];
		int err = part->start ? part->start() : 0;

		if (err) {
			pr_err("cannot start %s: %pe\n", part->name, ERR_PTR(err));
			stop_parts();
			return err;
		}
	}
	return 0;
}

static void stop_if_unused(void)
{
	lockdep_assert_held(&control_mutex);
	if (!lbr_cs_switch && !lbr_cs_adopted_count())
		stop_parts();
}

static void stop_after_last_event(struct work_struct *work)
{
	mutex_lock(&control_mutex);
	stop_if_unused();
	mutex_unlock(&control_mutex);
}

static DECLARE_WORK(stop_work, stop_after_last_event);

int lbr_cs_set_switch(bool on)
{
	int err;

	mutex_lock(&control_mutex);
	err = on ? start_parts() : 0;
	if (!err && on != lbr_cs_switch) {
		spin_lock(&adopted_lock);
		WRITE_ONCE(lbr_cs_switch, on);
		spin_unlock(&adopted_lock);
		if (on)
			lbr_cs_arming_survey();
	}
	stop_if_unused();
	mutex_unlock(&control_mutex);
	return err;
}

void lbr_cs_control_exit(void)
{
	lbr_cs_set_switch(false);
	cancel_work_sync(&stop_work);
}

bool lbr_cs_adopted_get(void)
{
	bool adopted;

	spin_lock(&adopted_lock);
	adopted = lbr_cs_switch && try_module_get(THIS_MODULE);
	if (adopted)
		WRITE_ONCE(adopted_events, adopted_events + 1);
	spin_unlock(&adopted_lock);
	return adopted;
}

/* Called from a hook, so unloading waits for its return. */
void lbr_cs_adopted_put(void)
{
	spin_lock(&adopted_lock);
	WRITE_ONCE(adopted_events, adopted_events - 1);
	if (!adopted_events && !lbr_cs_switch)
		queue_work(system_long_wq, &stop_work);
	spin_unlock(&adopted_lock);
	module_put(THIS_MODULE);
}

unsigned int lbr_cs_adopted_count(void)
{
	return READ_ONCE(adopted_events);
}
