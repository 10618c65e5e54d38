// SPDX-License-Identifier: GPL-2.0
/* The switch's file, under each core PMU in /sys/bus/event_source/devices. */
#include <linux/string_helpers.h>

#include "control.h"
#include "lbr/driver.h"
#include "switch_file.h"

static const char *const pmu_names[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };
static struct device *pmus[ARRAY_SIZE(pmu_names)];

static ssize_t lbr_callstack_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", lbr_cs_is_on());
}

/* kstrtobool() looks at one or two letters, and would take "10" or "nonsense". */
static const char *const spellings[] = {
	"0", "1", "n", "y", "no", "yes", "off", "on", "false", "true",
};

static ssize_t lbr_callstack_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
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

static DEVICE_ATTR_RW(lbr_callstack);

static int __init add_file(unsigned int index)
{
	struct device *pmu = lbr_cs_pmu_device(pmu_names[index]);
	int err;

	if (IS_ERR_OR_NULL(pmu))
		return PTR_ERR_OR_ZERO(pmu);
	err = device_create_file(pmu, &dev_attr_lbr_callstack);
	if (err)
		put_device(pmu);
	else
		pmus[index] = pmu;
	return err;
}

int __init lbr_cs_switch_file_init(void)
{
	unsigned int index;
	int err = 0;

	for (index = 0; index < ARRAY_SIZE(pmus) && !err; index++)
		err = add_file(index);
	if (err)
		lbr_cs_switch_file_exit();
	return err;
}

void lbr_cs_switch_file_exit(void)
{
	unsigned int index;

	for (index = 0; index < ARRAY_SIZE(pmus); index++) {
		if (!pmus[index])
			continue;
		device_remove_file(pmus[index], &dev_attr_lbr_callstack);
		put_device(pmus[index]);
	}
}
