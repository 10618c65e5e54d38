/* SPDX-License-Identifier: GPL-2.0 */
/* Room for a sample's branch records, and how many it may have. */
#ifndef LBR_CS_RECORDS_H
#define LBR_CS_RECORDS_H

#include <linux/perf_event.h>

int lbr_cs_records_init(void);
void lbr_cs_records_exit(void);

/*
 * Return this CPU's buffer, and in @room how many records a sample of @event may have.
 * IRQs off, or an NMI. perf copies them out before the same context samples again.
 */
struct perf_branch_stack *lbr_cs_records(struct perf_event *event, unsigned int *room);

#endif
