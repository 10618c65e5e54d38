// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/lbr_callstack: counters and state, one value a file. */
#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "control.h"
#include "lbr/owner.h"
#include "lbr/registers.h"
#include "lbr/task.h"
#include "stats.h"

DEFINE_PER_CPU(unsigned long [LBR_CS_NR_COUNTERS], lbr_cs_counters);

static struct kobject *directory;

static unsigned long sum(unsigned int first, unsigned int last)
{
	unsigned long total = 0;
	unsigned int counter;
	int cpu;

	for_each_possible_cpu(cpu)
		for (counter = first; counter <= last; counter++)
			total += READ_ONCE(per_cpu(lbr_cs_counters, cpu)[counter]);
	return total;
}

static unsigned long counted(unsigned int counter)
{
	return sum(counter, counter);
}

#define STAT(_name, _value)								\
static ssize_t _name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf) \
{											\
	return sysfs_emit(buf, "%lu\n", (unsigned long)(_value));			\
}											\
static struct kobj_attribute _name##_attr = __ATTR_RO(_name)

STAT(chains_whole, counted(LBR_CS_WHOLE));
STAT(chains_cut, sum(LBR_CS_WHOLE + 1, LBR_CS_NR_ENDS - 1));
STAT(cut_too_deep, counted(LBR_CS_CUT_TOO_DEEP));
STAT(cut_no_rule, counted(LBR_CS_CUT_NO_RULE));
STAT(cut_missing_page, counted(LBR_CS_CUT_MISSING_PAGE));
STAT(cut_bad_stack, counted(LBR_CS_CUT_BAD_STACK));
STAT(cut_low_address, counted(LBR_CS_CUT_LOW_ADDRESS));
STAT(cut_budget, counted(LBR_CS_CUT_BUDGET));
STAT(cut_no_context, counted(LBR_CS_CUT_NO_CONTEXT));
STAT(ring_depth, lbr_cs_format.depth);
STAT(ring_yields, counted(LBR_CS_RING_YIELDS));
STAT(ring_stops, counted(LBR_CS_RING_STOPS));
STAT(ring_busy_cpus, lbr_cs_busy_cpus());
STAT(tracked_tasks, lbr_cs_task_count());
STAT(tracking_failures, counted(LBR_CS_TRACKING_FAILURES));
STAT(adopted_events, lbr_cs_adopted_count());

static struct attribute *stats_attrs[] = {
	&chains_whole_attr.attr,
	&chains_cut_attr.attr,
	&cut_too_deep_attr.attr,
	&cut_no_rule_attr.attr,
	&cut_missing_page_attr.attr,
	&cut_bad_stack_attr.attr,
	&cut_low_address_attr.attr,
	&cut_budget_attr.attr,
	&cut_no_context_attr.attr,
	&ring_depth_attr.attr,
	&ring_yields_attr.attr,
	&ring_stops_attr.attr,
	&ring_busy_cpus_attr.attr,
	&tracked_tasks_attr.attr,
	&tracking_failures_attr.attr,
	&adopted_events_attr.attr,
	NULL
};

static const struct attribute_group stats_group = { .attrs = stats_attrs };

int __init lbr_cs_stats_init(void)
{
	int err;

	directory = kobject_create_and_add("lbr_callstack", kernel_kobj);
	if (!directory)
		return -ENOMEM;
	err = sysfs_create_group(directory, &stats_group);
	if (err)
		kobject_put(directory);
	return err;
}

void lbr_cs_stats_exit(void)
{
	sysfs_remove_group(directory, &stats_group);
	kobject_put(directory);
}
