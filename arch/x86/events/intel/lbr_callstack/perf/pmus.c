// SPDX-License-Identifier: GPL-2.0
/* Ways to perf's PMUs and to its contexts of CPU-wide events. Any such event leads to both. */
#include "compat.h"
#include "perf/pmus.h"
#include "stats.h"

static const char *const core_names[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

struct device *lbr_cs_core_pmus[ARRAY_SIZE(core_names)];
unsigned int lbr_cs_nr_core_pmus;

/* Per-CPU variables lie at the same distance from each other on every CPU. */
static unsigned long context_offset;

static unsigned long landmark(int cpu)
{
	return (unsigned long)per_cpu_ptr(&lbr_cs_counters, cpu);
}

struct perf_event_context *lbr_cs_cpu_context(int cpu, unsigned int index)
{
	if (!index)
		return (struct perf_event_context *)(landmark(cpu) + context_offset);
	if (index > lbr_cs_nr_core_pmus)
		return NULL;
	return lbr_cs_own_cpu_context(dev_get_drvdata(lbr_cs_core_pmus[index - 1]), cpu);
}

int __init lbr_cs_pmus_init(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	int cpu = cpumask_first(cpu_online_mask);
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	unsigned int i;

	if (IS_ERR(event))
		return PTR_ERR(event);
	context_offset = (unsigned long)event->ctx - landmark(cpu);
	for (i = 0; event->pmu->dev && i < ARRAY_SIZE(core_names); i++) {
		struct device *pmu = bus_find_device_by_name(event->pmu->dev->bus, NULL,
							     core_names[i]);

		if (pmu)
			lbr_cs_core_pmus[lbr_cs_nr_core_pmus++] = pmu;
	}
	perf_event_release_kernel(event);
	return 0;
}

void lbr_cs_pmus_exit(void)
{
	while (lbr_cs_nr_core_pmus)
		put_device(lbr_cs_core_pmus[--lbr_cs_nr_core_pmus]);
}
