// SPDX-License-Identifier: GPL-2.0
/* Whole user call chains for perf and BPF: loading, unloading and the parameters. */
#include <linux/module.h>
#include <linux/string.h>

#include "control.h"
#include "files/reader.h"
#include "glue/hooks.h"
#include "lbr/lbr.h"
#include "perf/adoption.h"
#include "perf/pmus.h"
#include "perf/records.h"
#include "procfs.h"
#include "sysfs.h"
#include "version.h"

static bool enable;
module_param(enable, bool, 0444);
MODULE_PARM_DESC(enable, "Turn the switch on while loading (default: off)");

static enum { LBR_AUTO, LBR_OFF, LBR_REQUIRE } lbr_mode;
static const char *const lbr_modes[] = { "auto", "off", "require" };

static int set_lbr_mode(const char *text, const struct kernel_param *parameter)
{
	int mode = sysfs_match_string(lbr_modes, text);

	if (mode < 0) {
		pr_err("lbr must be auto, off or require\n");
		return mode;
	}
	lbr_mode = mode;
	return 0;
}

static int get_lbr_mode(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%s\n", lbr_modes[lbr_mode]);
}

static const struct kernel_param_ops lbr_mode_ops = { .set = set_lbr_mode, .get = get_lbr_mode };
module_param_cb(lbr, &lbr_mode_ops, NULL, 0444);
MODULE_PARM_DESC(lbr, "Use Intel's LBR if it works (auto, the default), never (off), or else refuse to load (require)");

/* Why no ring is used. Empty if one is. */
static char ring_absence[128];

static int __init choose_ring(void)
{
	const char *cause = lbr_mode == LBR_OFF ? "the module was loaded with lbr=off" :
						  lbr_cs_lbr_detect();
	const char *missing;

	if (IS_ERR(cause))
		return PTR_ERR(cause);
	missing = lbr_cs_hooks_find(!cause);
	if (IS_ERR(missing))
		return PTR_ERR(missing);

	if (cause)
		strscpy(ring_absence, cause, sizeof(ring_absence));
	else if (missing)
		snprintf(ring_absence, sizeof(ring_absence),
			 "the LBR cannot be shared, since this kernel's %s cannot be hooked",
			 missing);
	else
		return lbr_cs_lbr_init(lbr_cs_task_has_adopted_event);

	if (lbr_mode == LBR_REQUIRE) {
		pr_err("no call-stack LBR: %s\n", ring_absence);
		return -ENODEV;
	}
	pr_info("working without an LBR: %s\n", ring_absence);
	return 0;
}

static int __init lbr_cs_init(void)
{
	int err = lbr_cs_pmus_init();

	if (err)
		return err;
	err = choose_ring();
	if (err)
		goto exit_pmus;
	err = lbr_cs_records_init();
	if (err)
		goto exit_lbr;
	err = lbr_cs_readers_init();
	if (err)
		goto exit_records;
	err = lbr_cs_hooks_init();
	if (err)
		goto exit_readers;
	err = lbr_cs_procfs_init();
	if (err)
		goto exit_control;
	err = lbr_cs_sysfs_init(ring_absence);
	if (err)
		goto exit_procfs;
	/* Last: once it is on, an adopted event may depend on the module. */
	err = enable ? lbr_cs_set_switch(true) : 0;
	if (!err)
		return 0;

	lbr_cs_sysfs_exit();
exit_procfs:
	lbr_cs_procfs_exit();
exit_control:
	lbr_cs_control_exit();
	lbr_cs_hooks_exit();
exit_readers:
	lbr_cs_readers_exit();
exit_records:
	lbr_cs_records_exit();
exit_lbr:
	lbr_cs_lbr_exit();
exit_pmus:
	lbr_cs_pmus_exit();
	return err;
}

static void __exit lbr_cs_exit(void)
{
	lbr_cs_sysfs_exit();
	lbr_cs_procfs_exit();
	lbr_cs_control_exit();
	lbr_cs_hooks_exit();
	lbr_cs_readers_exit();
	lbr_cs_records_exit();
	lbr_cs_lbr_exit();
	lbr_cs_pmus_exit();
}

/* When built in, after perf has registered its PMUs in sysfs. */
late_initcall(lbr_cs_init);
module_exit(lbr_cs_exit);

MODULE_DESCRIPTION("Whole user call chains for perf and BPF, without frame pointers");
MODULE_VERSION(LBR_CS_VERSION);
MODULE_LICENSE("GPL");
