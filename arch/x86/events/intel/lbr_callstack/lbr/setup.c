// SPDX-License-Identifier: GPL-2.0
/* Whether a ring is in use, and starting and stopping what serves it. */
#include "lbr/cpus.h"
#include "lbr/detect.h"
#include "lbr/driver.h"
#include "lbr/lbr.h"
#include "lbr/pt_bts.h"
#include "lbr/registers.h"
#include "lbr/ring.h"
#include "lbr/task.h"
#include "lbr/tracking.h"
#include "lbr/xstate.h"

const char *__init lbr_cs_lbr_detect(void)
{
	const char *cause = lbr_cs_detect();
	int err;

	if (cause)
		return cause;
	err = lbr_cs_driver_try_call_stack();
	if (err == -ENOMEM)
		return ERR_PTR(err);
	/* PT or BTS holds the ring, so it cannot be tried now. */
	if (err == -EBUSY)
		return NULL;
	if (err)
		return "the kernel's perf driver found no call-stack LBR on this CPU";
	if (!lbr_cs_ring_works())
		return "the LBR does not record calls; a hypervisor may be faking it";
	return NULL;
}

int __init lbr_cs_lbr_init(bool (*wants_records)(struct task_struct *task))
{
	int err = lbr_cs_xstate_init() ?: lbr_cs_cpus_init();

	if (err) {
		lbr_cs_lbr_exit();
		return err;
	}
	lbr_cs_ring_init();
	lbr_cs_tracking_init(wants_records);
	return 0;
}

void lbr_cs_lbr_exit(void)
{
	lbr_cs_cpus_exit();
	lbr_cs_xstate_exit();
}

int lbr_cs_lbr_start(void)
{
	if (!lbr_cs_ring_is_used())
		return 0;
	lbr_cs_tracking_start();
	return lbr_cs_tasks_start();
}

void lbr_cs_lbr_stop(void)
{
	if (!lbr_cs_ring_is_used())
		return;
	lbr_cs_pt_bts_stop();
	lbr_cs_tracking_stop();
	lbr_cs_tasks_stop();
}

int lbr_cs_lbr_take_rings(void)
{
	if (!lbr_cs_ring_is_used())
		return 0;
	lbr_cs_pt_bts_find_older();
	return lbr_cs_cpus_start();
}

void lbr_cs_lbr_leave_rings(void)
{
	if (lbr_cs_ring_is_used())
		lbr_cs_cpus_stop();
}

unsigned int lbr_cs_lbr_depth(void)
{
	return lbr_cs_ring_is_used() ? lbr_cs_format.depth : 0;
}

bool lbr_cs_lbr_has_branch_types(void)
{
	return lbr_cs_format.arch;
}
