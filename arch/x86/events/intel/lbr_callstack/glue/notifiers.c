// SPDX-License-Identifier: GPL-2.0
/* Debug exceptions and system sleep, which both stop the ring. */
#include <linux/kdebug.h>
#include <linux/kprobes.h>
#include <linux/notifier.h>
#include <linux/suspend.h>

#include "glue/notifiers.h"
#include "lbr/lbr.h"

/* Kprobes' own traps pass through here. */
static int on_trap(struct notifier_block *block, unsigned long trap, void *args)
{
	if (trap == DIE_DEBUG)
		lbr_cs_lbr_after_debug_trap();
	return NOTIFY_DONE;
}

NOKPROBE_SYMBOL(on_trap);

/*
 * Ahead of the uprobes' notifier, which ends the chain. That of hardware
 * breakpoints ends it sooner still, so perf_bp_event() is hooked.
 */
static struct notifier_block trap_notifier = {
	.notifier_call = on_trap,
	.priority = INT_MAX,
};

static int on_system_sleep(struct notifier_block *block, unsigned long stage, void *unused)
{
	lbr_cs_lbr_set_suspended(stage == PM_SUSPEND_PREPARE || stage == PM_HIBERNATION_PREPARE ||
				 stage == PM_RESTORE_PREPARE);
	return NOTIFY_DONE;
}

static struct notifier_block sleep_notifier = { .notifier_call = on_system_sleep };

int lbr_cs_notifiers_start(void)
{
	int err;

	if (!lbr_cs_lbr_depth())
		return 0;
	err = register_die_notifier(&trap_notifier);
	if (err)
		return err;
	err = register_pm_notifier(&sleep_notifier);
	if (err)
		unregister_die_notifier(&trap_notifier);
	return err;
}

void lbr_cs_notifiers_stop(void)
{
	if (!lbr_cs_lbr_depth())
		return;
	unregister_pm_notifier(&sleep_notifier);
	lbr_cs_lbr_set_suspended(false);
	unregister_die_notifier(&trap_notifier);
}
