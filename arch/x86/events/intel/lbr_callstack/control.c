// SPDX-License-Identifier: GPL-2.0
/* The module's parts run while the switch is on, or an adopted event is open. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "control.h"
#include "files/loader.h"
#include "files/reader.h"
#include "glue/hooks.h"
#include "glue/notifiers.h"
#include "glue/tracepoints.h"
#include "lbr/lbr.h"
#include "perf/events.h"
#include "sample/chain.h"
#include "sample/nmi.h"
#include "sample/task_notes.h"
#include "state.h"

/* Started in this order, and stopped in reverse. The glue calls only what comes before it. */
static const struct part {
	const char *name;
	int (*start)(void);
	void (*stop)(void);
} parts[] = {
	{ "task tracking", lbr_cs_lbr_start, lbr_cs_lbr_stop },
	{ "the unwinder", lbr_cs_chains_start, lbr_cs_chains_stop },
	{ "the loader", lbr_cs_loader_start, lbr_cs_loader_stop },
	{ "the tasks' notes", lbr_cs_task_notes_start },
	{ "the NMI handlers", lbr_cs_nmi_start, lbr_cs_nmi_stop },
	{ "watching events", lbr_cs_events_start, lbr_cs_events_stop },

	{ "the tracepoints", lbr_cs_tracepoints_start, lbr_cs_tracepoints_stop },
	{ "the notifiers", lbr_cs_notifiers_start, lbr_cs_notifiers_stop },
	{ "the hooks", lbr_cs_hooks_start, lbr_cs_hooks_stop },

	/* These need the hooks in place. */
	{ "the readers", lbr_cs_readers_start, lbr_cs_readers_stop },
	{ "the search for older events", lbr_cs_events_find_older },
	{ "the rings", lbr_cs_lbr_take_rings, lbr_cs_lbr_leave_rings },
};

/* Guards parts_running, and serialises the writers of the switch. */
static DEFINE_MUTEX(control_mutex);
static unsigned int parts_running;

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
		int err = part->start();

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
	if (!lbr_cs_is_on() && !lbr_cs_adopted_count())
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
	if (!err)
		lbr_cs_state_set(on, &stop_work);
	stop_if_unused();
	mutex_unlock(&control_mutex);
	return err;
}

bool lbr_cs_hold_switch_on(void)
{
	mutex_lock(&control_mutex);
	if (lbr_cs_is_on())
		return true;
	mutex_unlock(&control_mutex);
	return false;
}

void lbr_cs_release_switch(void)
{
	mutex_unlock(&control_mutex);
}

void lbr_cs_control_exit(void)
{
	lbr_cs_set_switch(false);
	cancel_work_sync(&stop_work);
}
