/* SPDX-License-Identifier: GPL-2.0 */
/* Branch records for "perf record --call-graph lbr". */
#ifndef LBR_CS_BRANCH_STACK_H
#define LBR_CS_BRANCH_STACK_H

#include <linux/perf_event.h>

/* Replace the branch records in a sample, if @event is adopted. IRQs off, or an NMI. */
void lbr_cs_supply_branch_stack(struct perf_event *event, struct perf_sample_data *data,
				struct pt_regs *regs);

#endif
