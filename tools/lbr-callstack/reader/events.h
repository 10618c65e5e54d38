/* SPDX-License-Identifier: GPL-2.0 */
/* The recording's events, whose attributes give each record its layout. */
#ifndef LBR_CALLSTACK_EVENTS_H
#define LBR_CALLSTACK_EVENTS_H

#include <linux/perf_event.h>

#include "table.h"

struct event {
	struct perf_event_attr attr;
	u32 index;
	u64 first_id;
	char name[256];
};

/* Of struct event, in the recording's order. */
extern struct table events;

struct branch {
	u64 from, to, flags;
};

/* For a record that is no sample, only the thread and the time are filled in. */
struct sample {
	const struct event *event;
	u32 pid, tid;
	s64 time;
	u16 cpu_mode;
	u64 ip, period, cgroup;
	/* The counters, if the event reads them at each sample. */
	struct cursor counters;
	u64 nr_addresses, nr_branches;
	const u64 *addresses;
	const struct branch *branches;
};

void add_event(struct cursor attr, struct cursor ids);
struct event *event_with_id(u64 id);
struct event *event_at(u32 index);
void name_event(struct event *event, const char *name);

bool is_context_switch(const struct event *event);
bool is_clock(const struct event *event);
bool has_lbr_calls(const struct event *event);
bool needs_unwinding(const struct event *event);

static inline struct cursor body_of(const struct perf_event_header *record)
{
	return (struct cursor){ (const u8 *)(record + 1), record->size - sizeof(*record) };
}

bool decode(const struct perf_event_header *record, struct sample *sample);
void split_by_counter(struct sample *sample, void (*function)(const struct sample *));
void end_record(struct buffer *record);
bool encode(const struct sample *sample, struct buffer *record);

#endif
