// SPDX-License-Identifier: GPL-2.0
/* Adopted events, whose branch records come from the module and not from Linux's driver. */
#include "lbr/lbr.h"
#include "perf/adoption.h"
#include "perf/contexts.h"
#include "state.h"

#define CALL_GRAPH_LBR	(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER)
/* These shape the records, and do not choose branches. */
#define RECORD_OPTIONS	(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | \
			 PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_HW_INDEX | \
			 PERF_SAMPLE_BRANCH_PRIV_SAVE)

/* Linux's driver programs no filter for an event with this index. */
#define EXTRA_REG_NONE	(-1)

/* KVM's LBR event has the same branch filter, but no call chain, so it never comes here. */
static bool is_call_graph_lbr(struct perf_event *event)
{
	return has_branch_stack(event) &&
	       (event->attr.branch_sample_type & ~RECORD_OPTIONS) == CALL_GRAPH_LBR &&
	       event->pmu->name && str_has_prefix(event->pmu->name, "cpu") &&
	       event->hw.branch_reg.idx != EXTRA_REG_NONE;
}

static void adopt(struct perf_event *event)
{
	event->hw.branch_reg.idx = EXTRA_REG_NONE;
	event->hw.branch_reg.config = LBR_CS_ADOPTED;
}

void lbr_cs_adoption_offer(struct perf_event *event)
{
	if (!lbr_cs_lbr_depth() || !is_call_graph_lbr(event) || !lbr_cs_adopted_get())
		return;
	adopt(event);
	lbr_cs_lbr_records_wanted(event->hw.target);
}

void lbr_cs_adoption_end(struct perf_event *event)
{
	if (!lbr_cs_is_adopted(event))
		return;
	lbr_cs_lbr_records_unwanted(event->hw.target);
	lbr_cs_adopted_put();
}

/* Inherited events are never installed. Their parent outlives them, and counts for all. */
void lbr_cs_adoption_inherit(struct perf_event *event)
{
	if (event->parent && lbr_cs_is_adopted(event->parent))
		adopt(event);
}

bool lbr_cs_task_has_adopted_event(struct task_struct *task)
{
	return lbr_cs_adopted_count() && lbr_cs_task_has(task, lbr_cs_is_adopted);
}

bool lbr_cs_adoption_hides_add(struct perf_event *event)
{
	if (lbr_cs_is_adopted(event))
		return true;
	lbr_cs_lbr_foreign_event_comes();
	return false;
}

bool lbr_cs_adoption_hides_del(struct perf_event *event)
{
	if (lbr_cs_is_adopted(event))
		return true;
	lbr_cs_lbr_foreign_event_goes();
	return false;
}
