/* SPDX-License-Identifier: GPL-2.0 */
/* perf's core PMUs, and its per-CPU contexts, which list the CPU-wide events. */
#ifndef LBR_CS_PMUS_H
#define LBR_CS_PMUS_H

#include <linux/device.h>
#include <linux/perf_event.h>

/* None in most virtual machines, and several on a hybrid CPU. Set while loading. */
extern struct device *lbr_cs_core_pmus[];
extern unsigned int lbr_cs_nr_core_pmus;

int lbr_cs_pmus_init(void);
void lbr_cs_pmus_exit(void);

/* Return @cpu's contexts, from @index 0 on, and then NULL. They are never freed. May sleep. */
struct perf_event_context *lbr_cs_cpu_context(int cpu, unsigned int index);

#endif
