/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux's own driver of the core PMU tells a module. These may sleep. */
#ifndef LBR_CS_PMU_H
#define LBR_CS_PMU_H

#include <linux/device.h>

/* Return the PMU's device with a reference, NULL if there is none, or an error. */
struct device *lbr_cs_pmu_device(const char *name);

/* Return 0 if it accepts a call-stack event, -EBUSY while PT or BTS keeps LBR out. */
int lbr_cs_pmu_try_call_stack(void);

#endif
