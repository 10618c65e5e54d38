// SPDX-License-Identifier: GPL-2.0
/* Whole user call chains from Intel's Last Branch Record: loading and unloading. */
#include <linux/module.h>

#include "compat.h"
#include "control.h"
#include "glue/hooks.h"
#include "lbr/detect.h"
#include "lbr/driver.h"
#include "lbr/ring.h"
#include "stats.h"
#include "switch_file.h"
#include "version.h"

static bool enable;
module_param(enable, bool, 0444);
MODULE_PARM_DESC(enable, "Turn the switch on while loading (default: off)");

static int __init refuse(const char *cause)
{
	pr_err("no call-stack LBR: %s\n", cause);
	return -ENODEV;
}

static int __init check_machine(void)
{
	const char *cause = lbr_cs_detect();
	int err;

	if (cause)
		return refuse(cause);

	err = lbr_cs_pmu_try_call_stack();
	if (err == -ENOMEM)
		return err;
	/* PT or BTS holds the ring, so it cannot be tried now. */
	if (err == -EBUSY)
		return 0;
	if (err)
		return refuse("the kernel's perf driver found none on this CPU");
	if (!lbr_cs_ring_works())
		return refuse("the ring does not record calls; a hypervisor may be faking it");
	return 0;
}

static int __init lbr_cs_init(void)
{
	int err = check_machine();

	if (err)
		return err;
	lbr_cs_ring_init();

	err = lbr_cs_hooks_init();
	if (err)
		return err;
	err = lbr_cs_stats_init();
	if (err)
		goto exit_hooks;
	err = lbr_cs_switch_file_init();
	if (err)
		goto exit_stats;
	/* Last: once it is on, an adopted event may depend on the module. */
	err = enable ? lbr_cs_set_switch(true) : 0;
	if (err)
		goto exit_switch;
	return 0;

exit_switch:
	lbr_cs_switch_file_exit();
exit_stats:
	lbr_cs_control_exit();
	lbr_cs_stats_exit();
exit_hooks:
	lbr_cs_hooks_exit();
	return err;
}

static void __exit lbr_cs_exit(void)
{
	lbr_cs_switch_file_exit();
	lbr_cs_control_exit();
	lbr_cs_stats_exit();
	lbr_cs_hooks_exit();
}

/* When built in, after perf has registered its PMUs in sysfs. */
late_initcall(lbr_cs_init);
module_exit(lbr_cs_exit);

MODULE_DESCRIPTION("Whole user call chains from Intel's Last Branch Record");
MODULE_VERSION(LBR_CS_VERSION);
MODULE_LICENSE("GPL");
