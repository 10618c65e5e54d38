// SPDX-License-Identifier: GPL-2.0
/* What Linux's own driver of the core PMU tells a module. These may sleep. */
#include <linux/perf_event.h>

#include "lbr/driver.h"

#define UNHALTED_CORE_CYCLES	0x3c

/* The event stays disabled, so it never reaches the hardware. */
static struct perf_event *open_disabled(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	return perf_event_create_kernel_counter(attr, -1, current, NULL, NULL);
}

struct device *lbr_cs_pmu_device(const char *name)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	};
	struct perf_event *event = open_disabled(&attr);
	struct device *device = NULL;

	if (IS_ERR(event))
		return ERR_CAST(event);
	/* The bus of PMUs is not exported, but any event leads to it. */
	if (event->pmu->dev)
		device = bus_find_device_by_name(event->pmu->dev->bus, NULL, name);
	perf_event_release_kernel(event);
	return device;
}

int lbr_cs_pmu_try_call_stack(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = UNHALTED_CORE_CYCLES,
		.exclude_kernel = 1,
		.sample_period = S32_MAX,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER,
	};
	struct perf_event *event = open_disabled(&attr);

	if (IS_ERR(event))
		return PTR_ERR(event);
	perf_event_release_kernel(event);
	return 0;
}
