/* SPDX-License-Identifier: GPL-2.0 */
/* Adopted events, whose branch records come from the module and not from Linux's driver. */
#ifndef LBR_CS_ADOPTION_H
#define LBR_CS_ADOPTION_H

#include <linux/perf_event.h>

/* In an adopted event's hw.branch_reg.config, which Linux's driver then never reads. */
#define LBR_CS_ADOPTED	0x6c62725f63616c6cULL

/* These two: any context. */
static inline bool lbr_cs_is_adopted(struct perf_event *event)
{
	return has_branch_stack(event) && event->hw.branch_reg.config == LBR_CS_ADOPTED;
}

bool lbr_cs_task_has_adopted_event(struct task_struct *task);

/* Process context; these never sleep. The first two are for events that want user chains. */
void lbr_cs_adoption_offer(struct perf_event *event);
void lbr_cs_adoption_end(struct perf_event *event);
void lbr_cs_adoption_inherit(struct perf_event *event);

/* IRQs off. Linux's driver is about to add or delete @event. Return whether to keep it away. */
bool lbr_cs_adoption_hides_add(struct perf_event *event);
bool lbr_cs_adoption_hides_del(struct perf_event *event);

#endif
