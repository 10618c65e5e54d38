// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/lbr_callstack, one value a file, and the switch's name under each core PMU. */
#include <linux/kobject.h>
#include <linux/string_helpers.h>
#include <linux/sysfs.h>

#include "control.h"
#include "files/code_files.h"
#include "files/loader.h"
#include "files/reader.h"
#include "lbr/lbr.h"
#include "perf/pmus.h"
#include "state.h"
#include "stats.h"
#include "sysfs.h"
#include "unwind/unwind.h"

static_assert(LBR_CS_NR_ENDS <= LBR_CS_END_COUNTERS);

static struct kobject *directory;
static const char *ring_absence;

/* kstrtobool() looks at one or two letters, and would take "10" or "nonsense". */
static const char *const spellings[] = {
	"0", "1", "n", "y", "no", "yes", "off", "on", "false", "true",
};

static ssize_t store_switch(const char *buf, size_t count)
{
	char word[16];
	int index;

	if (count >= sizeof(word) || strscpy(word, buf, sizeof(word)) != count)
		return -EINVAL;
	string_lower(word, word);
	index = match_string(spellings, ARRAY_SIZE(spellings), strim(word));
	if (index < 0)
		return index;
	return lbr_cs_set_switch(index % 2) ?: count;
}

static ssize_t enabled_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", lbr_cs_is_on());
}

static ssize_t enabled_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			     size_t count)
{
	return store_switch(buf, count);
}

static struct kobj_attribute enabled_attr = __ATTR_RW(enabled);

static ssize_t lbr_callstack_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", lbr_cs_is_on());
}

static ssize_t lbr_callstack_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	return store_switch(buf, count);
}

static DEVICE_ATTR_RW(lbr_callstack);

static ssize_t ring_absence_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return *ring_absence ? sysfs_emit(buf, "%s\n", ring_absence) : 0;
}

static struct kobj_attribute ring_absence_attr = __ATTR_RO(ring_absence);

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
STAT(ring_depth, lbr_cs_lbr_depth());
STAT(ring_yields, counted(LBR_CS_RING_YIELDS));
STAT(ring_stops, counted(LBR_CS_RING_STOPS));
STAT(ring_busy_cpus, lbr_cs_lbr_busy_cpus());
STAT(tracked_tasks, lbr_cs_lbr_tracked_tasks());
STAT(tracking_failures, counted(LBR_CS_TRACKING_FAILURES));
STAT(adopted_events, lbr_cs_adopted_count());
STAT(table_bytes, lbr_cs_quota_used());
STAT(table_limit_bytes, lbr_cs_quota_limit());
STAT(table_files, lbr_cs_table_files());
STAT(table_reads, lbr_cs_reads_done());
STAT(table_reads_pending, lbr_cs_loader_pending());

static struct attribute *attrs[] = {
	&enabled_attr.attr,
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
	&ring_absence_attr.attr,
	&ring_yields_attr.attr,
	&ring_stops_attr.attr,
	&ring_busy_cpus_attr.attr,
	&tracked_tasks_attr.attr,
	&tracking_failures_attr.attr,
	&adopted_events_attr.attr,
	&table_bytes_attr.attr,
	&table_limit_bytes_attr.attr,
	&table_files_attr.attr,
	&table_reads_attr.attr,
	&table_reads_pending_attr.attr,
	NULL
};

static const struct attribute_group group = { .attrs = attrs };

/* Removing a file that was not added does nothing. */
void lbr_cs_sysfs_exit(void)
{
	unsigned int i;

	for (i = 0; i < lbr_cs_nr_core_pmus; i++)
		device_remove_file(lbr_cs_core_pmus[i], &dev_attr_lbr_callstack);
	sysfs_remove_group(directory, &group);
	kobject_put(directory);
}

int __init lbr_cs_sysfs_init(const char *absence)
{
	unsigned int i;
	int err;

	ring_absence = absence;
	directory = kobject_create_and_add("lbr_callstack", kernel_kobj);
	if (!directory)
		return -ENOMEM;
	err = sysfs_create_group(directory, &group);
	for (i = 0; i < lbr_cs_nr_core_pmus && !err; i++)
		err = device_create_file(lbr_cs_core_pmus[i], &dev_attr_lbr_callstack);
	if (err)
		lbr_cs_sysfs_exit();
	return err;
}
