// SPDX-License-Identifier: GPL-2.0
/* Which perf events want our chains, and which get our branch records. */
#include "compat.h"
#include "control.h"
#include "lbr/tracking.h"
#include "perf/events.h"

#define CALL_GRAPH_LBR	(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER)
/* These shape the records, and do not choose branches. */
#define RECORD_OPTIONS	(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | \
			 PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_HW_INDEX | \
			 PERF_SAMPLE_BRANCH_PRIV_SAVE)

/* Linux's driver programs no filter for an event with this index. */
#define EXTRA_REG_NONE	(-1)

static bool samples_user_chains(struct perf_event *event)
{
	return is_sampling_event(event) && (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       !event->attr.exclude_callchain_user;
}

static bool wants_our_chains(struct perf_event *event)
{
	return lbr_cs_is_adopted(event) || (lbr_cs_is_on() && samples_user_chains(event));
}

/* KVM's event looks alike, but has no call chain. */
static bool is_call_graph_lbr(struct perf_event *event)
{
	return samples_user_chains(event) && has_branch_stack(event) &&
	       (event->attr.branch_sample_type & ~RECORD_OPTIONS) == CALL_GRAPH_LBR &&
	       event->pmu->name && str_has_prefix(event->pmu->name, "cpu") &&
	       event->hw.branch_reg.idx != EXTRA_REG_NONE;
}

static void adopt(struct perf_event *event)
{
	event->hw.branch_reg.idx = EXTRA_REG_NONE;
	event->hw.branch_reg.config = LBR_CS_ADOPTED;
}

/* perf swaps contexts between threads, so only the context can say whose an event is. */
bool lbr_cs_task_has_event(struct task_struct *task)
{
	struct perf_event_context *context;
	struct perf_event *event;
	unsigned int index;

	for (index = 0; index < LBR_CS_NR_TASK_CONTEXTS; index++) {
		context = lbr_cs_task_context(task, index);
		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list, event_entry)
			if (wants_our_chains(event))
				return true;
	}
	return false;
}

/* Inherited events are never installed. Their parent outlives them, and counts for all. */
void lbr_cs_event_allocated(struct perf_event *event)
{
	if (event->parent && lbr_cs_is_adopted(event->parent))
		adopt(event);
}

/* Unlike allocation, this comes after all of perf's permission checks. */
void lbr_cs_event_installed(struct perf_event *event)
{
	if (is_call_graph_lbr(event) && lbr_cs_adopted_get())
		adopt(event);
	if (!wants_our_chains(event))
		return;
	if (event->hw.target)
		lbr_cs_arm_task(event->hw.target);
	else
		lbr_cs_arm_all(event->id);
}

/* This also sees events that failed early, or that came before the hooks. */
void lbr_cs_event_freed(struct perf_event *event)
{
	if (event->parent || !samples_user_chains(event))
		return;
	lbr_cs_disarm(event->id);
	if (lbr_cs_is_adopted(event))
		lbr_cs_adopted_put();
}
