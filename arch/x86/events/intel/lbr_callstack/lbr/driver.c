// SPDX-License-Identifier: GPL-2.0
/* What Linux's own driver of the LBR tells a module. */
#include <linux/perf_event.h>

#include "lbr/driver.h"

#define UNHALTED_CORE_CYCLES	0x3c

int lbr_cs_driver_try_call_stack(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_RAW,
		.config = UNHALTED_CORE_CYCLES,
		/* A disabled event is checked by the driver, and never reaches the hardware. */
		.disabled = 1,
		.exclude_kernel = 1,
		/* While a guest has a mediated PMU, perf refuses any event without this. */
		.exclude_guest = 1,
		.sample_period = S32_MAX,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);
	perf_event_release_kernel(event);
	return 0;
}
