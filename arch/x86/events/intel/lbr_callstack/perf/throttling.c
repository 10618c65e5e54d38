// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a throttled event from falling silent after a long NMI.
 *
 * If counters run during the NMI, the time spent on a chain can use up the next period. When
 * perf throttles the event in that NMI, the driver stops a counter that has overflowed again.
 * At the next tick perf starts it as it is, and it would have to count through all of its 48
 * bits for another sample. The stock kernel has this fault too, but only for periods that are
 * shorter than its own brief NMIs.
 */
#include <asm/cpufeature.h>

#include "perf/throttling.h"

/* Intel's PMU, and AMD's since Zen 4, have a global control by which the driver stops them all. */
bool lbr_cs_counters_run_in_nmi(void)
{
	return (boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
		boot_cpu_data.x86_vendor == X86_VENDOR_HYGON) &&
	       !boot_cpu_has(X86_FEATURE_PERFMON_V2);
}

int lbr_cs_reload_if_overflowed(struct perf_event *event, int flags)
{
	if ((flags & PERF_EF_RELOAD) || !is_sampling_event(event) ||
	    !(event->hw.state & PERF_HES_STOPPED))
		return flags;
	/* Since the counter is stopped already, this only brings period_left up to date. */
	event->pmu->stop(event, PERF_EF_UPDATE);
	return local64_read(&event->hw.period_left) > 0 ? flags : flags | PERF_EF_RELOAD;
}
