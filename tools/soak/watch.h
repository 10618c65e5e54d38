/* SPDX-License-Identifier: GPL-2.0 */
/* Judge the chains of known workloads while the switch and the module come and go. */
#ifndef WATCH_H
#define WATCH_H

#include "judge.h"

#define NR_KNOWN	6

/* Shared by all processes of the soak. */
struct verdicts {
	unsigned long chains[NR_VERDICTS];
	/* The kernel's own, from while the switch may have been off. */
	unsigned long stock;
};

extern struct verdicts *verdicts;
/* They are stopped until someone resumes them. */
extern pid_t known_workloads[NR_KNOWN];

void watch_init(void);

/* Around anything that turns the switch off and on again. */
void outage_begins(void);
void outage_ends(void);

/* Sample on two CPUs from @cpu, for @duration seconds. Fails if one of them is offline. */
bool watch(struct perf_event_attr attr, pid_t target, int cpu, double duration);

#endif
