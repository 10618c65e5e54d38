/* SPDX-License-Identifier: GPL-2.0 */
/* The counters that sysfs shows. */
#ifndef LBR_CS_STATS_H
#define LBR_CS_STATS_H

#include <linux/percpu.h>

/* The first counters are numbered by how a chain ended, as in enum lbr_cs_end. */
#define LBR_CS_END_COUNTERS	12

enum {
	LBR_CS_RING_YIELDS = LBR_CS_END_COUNTERS,
	LBR_CS_RING_STOPS,
	LBR_CS_TRACKING_FAILURES,
	LBR_CS_NR_COUNTERS
};

DECLARE_PER_CPU(unsigned long [LBR_CS_NR_COUNTERS], lbr_cs_counters);

/* Any context. */
static inline void lbr_cs_count(unsigned int counter)
{
	this_cpu_inc(lbr_cs_counters[counter]);
}

#endif
