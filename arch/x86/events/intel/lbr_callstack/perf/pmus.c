// SPDX-License-Identifier: GPL-2.0
/*
 * perf exports neither its PMUs nor its per-CPU contexts, which list the CPU-wide events.
 * Find both through a CPU-wide event of our own.
 */
#include "compat.h"
#include "perf/pmus.h"

static const char *const core_names[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

struct device *lbr_cs_core_pmus[ARRAY_SIZE(core_names)];
unsigned int lbr_cs_nr_core_pmus;

static DEFINE_PER_CPU(struct perf_event_context *, software_context);

static struct perf_event *open_dummy_event(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* This fails on a CPU that is offline, which has no events either. */
static struct perf_event_context *find_software_context(int cpu)
{
	struct perf_event *event;

	if (!per_cpu(software_context, cpu) && cpu_online(cpu)) {
		event = open_dummy_event(cpu);
		if (IS_ERR(event))
			return NULL;
		per_cpu(software_context, cpu) = event->ctx;
		perf_event_release_kernel(event);
	}
	return per_cpu(software_context, cpu);
}

struct perf_event_context *lbr_cs_cpu_context(int cpu, unsigned int index)
{
	if (!index)
		return find_software_context(cpu);
	if (index > lbr_cs_nr_core_pmus)
		return NULL;
	return lbr_cs_own_cpu_context(dev_get_drvdata(lbr_cs_core_pmus[index - 1]), cpu);
}

int __init lbr_cs_pmus_init(void)
{
	struct perf_event *event = open_dummy_event(cpumask_first(cpu_online_mask));
	unsigned int i;

	if (IS_ERR(event))
		return PTR_ERR(event);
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
