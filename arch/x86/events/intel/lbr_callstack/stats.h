/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_STATS_H
#define LBR_CS_STATS_H

#include <linux/percpu.h>

#include "unwind/unwind.h"

/* These follow the values of enum lbr_cs_end, each of which is a counter too. */
enum {
	LBR_CS_RING_YIELDS = LBR_CS_NR_ENDS,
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

int lbr_cs_stats_init(void);
void lbr_cs_stats_exit(void);

#endif
