// SPDX-License-Identifier: GPL-2.0
/* What every layer may look at: the switch's value, the adopted events, the counters. */
#include <linux/module.h>
#include <linux/spinlock.h>

#include "state.h"
#include "stats.h"

DEFINE_PER_CPU(unsigned long [LBR_CS_NR_COUNTERS], lbr_cs_counters);

bool lbr_cs_switch __read_mostly;

/* Guards the rest, and orders an adoption against turning the switch off. Hooks take it. */
static DEFINE_RAW_SPINLOCK(state_lock);
static unsigned int adopted_events;
static struct work_struct *unused_work;

void lbr_cs_state_set(bool on, struct work_struct *when_unused)
{
	raw_spin_lock(&state_lock);
	WRITE_ONCE(lbr_cs_switch, on);
	unused_work = when_unused;
	raw_spin_unlock(&state_lock);
}

bool lbr_cs_adopted_get(void)
{
	bool adopted;

	raw_spin_lock(&state_lock);
	adopted = lbr_cs_switch && try_module_get(THIS_MODULE);
	if (adopted)
		WRITE_ONCE(adopted_events, adopted_events + 1);
	raw_spin_unlock(&state_lock);
	return adopted;
}

/* Called from a hook, so unloading waits for its return. */
void lbr_cs_adopted_put(void)
{
	raw_spin_lock(&state_lock);
	WRITE_ONCE(adopted_events, adopted_events - 1);
	if (!adopted_events && !lbr_cs_switch)
		queue_work(system_long_wq, unused_work);
	raw_spin_unlock(&state_lock);
	module_put(THIS_MODULE);
}

unsigned int lbr_cs_adopted_count(void)
{
	return READ_ONCE(adopted_events);
}
