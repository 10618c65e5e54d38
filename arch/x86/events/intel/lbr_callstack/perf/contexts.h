/* SPDX-License-Identifier: GPL-2.0 */
/* Searching perf's lists of events. Any context. */
#ifndef LBR_CS_CONTEXTS_H
#define LBR_CS_CONTEXTS_H

#include "compat.h"

static inline bool lbr_cs_samples_user_chains(struct perf_event *event)
{
	return is_sampling_event(event) && (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       !event->attr.exclude_callchain_user;
}

static inline bool lbr_cs_context_has(struct perf_event_context *context,
				      bool (*matches)(struct perf_event *event))
{
	struct perf_event *event;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(event, &context->event_list, event_entry) {
		found = matches(event);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

/* perf swaps contexts between threads, so only the context can say whose an event is. */
static inline bool lbr_cs_task_has(struct task_struct *task,
				   bool (*matches)(struct perf_event *event))
{
	unsigned int index;
	bool found = false;

	rcu_read_lock();
	for (index = 0; index < LBR_CS_NR_TASK_CONTEXTS && !found; index++) {
		struct perf_event_context *context = lbr_cs_task_context(task, index);

		found = context && lbr_cs_context_has(context, matches);
	}
	rcu_read_unlock();
	return found;
}

#endif
