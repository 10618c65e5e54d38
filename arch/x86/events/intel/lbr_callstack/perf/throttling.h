/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a throttled event from falling silent after a long NMI. */
#ifndef LBR_CS_THROTTLING_H
#define LBR_CS_THROTTLING_H

#include <linux/perf_event.h>

/* Whether this CPU's driver lets its counters go on while it handles their NMI. */
bool lbr_cs_counters_run_in_nmi(void);

/*
 * The driver is about to start @event's counter with @flags, on this CPU and with IRQs off.
 * Return the flags that it should use.
 */
int lbr_cs_reload_if_overflowed(struct perf_event *event, int flags);

#endif
