/* SPDX-License-Identifier: GPL-2.0 */
/* Which perf events want our chains, and which get our branch records. */
#ifndef LBR_CS_EVENTS_H
#define LBR_CS_EVENTS_H

#include <linux/perf_event.h>

/* In an adopted event's hw.branch_reg.config, which Linux's driver then never reads. */
#define LBR_CS_ADOPTED	0x6c62725f63616c6cULL

/* Any context. */
static inline bool lbr_cs_is_adopted(struct perf_event *event)
{
	return has_branch_stack(event) && event->hw.branch_reg.config == LBR_CS_ADOPTED;
}

/* Under rcu_read_lock(). */
bool lbr_cs_task_has_event(struct task_struct *task);

/* From the hooks, in process context. */
void lbr_cs_event_allocated(struct perf_event *event);
void lbr_cs_event_installed(struct perf_event *event);
void lbr_cs_event_freed(struct perf_event *event);

#endif
