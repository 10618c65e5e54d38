// SPDX-License-Identifier: GPL-2.0
/* perf_event_open(2) describes the layouts. */
#include <stdio.h>

#include "events.h"

/* These are newer than the oldest headers that we build with. */
#define FORMAT_LOST		BIT(4)
#define BRANCH_COUNTERS		BIT(19)
#define ATTR_DEFER_CALLCHAIN	BIT(38)

#define SAMPLE_ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* An event has one for each CPU and thread that it was opened for. */
struct counter {
	struct event *event;
	u64 value;
};

struct table events = TABLE_OF(struct event);
static struct table counters = TABLE_OF(struct counter);

/* The recording's own names come later, and a truncated file has lost them. */
static const char *default_name(const struct perf_event_attr *attr)
{
	static const char * const software[] = {
		"cpu-clock", "task-clock", "page-faults", "context-switches"
	};

	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software))
		return software[attr->config];
	if (attr->type == PERF_TYPE_HARDWARE && (u32)attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return "cycles";
	return NULL;
}

void add_event(struct cursor attr, struct cursor ids)
{
	u32 index = events.count;
	struct event *event = table_get(&events, &index, sizeof(index));

	event->index = index;
	take_into(&attr, &event->attr, MIN(attr.left, sizeof(event->attr)));
	snprintf(event->name, sizeof(event->name), "event-%u", index + 1);
	name_event(event, default_name(&event->attr) ?: "");
	while (ids.left >= sizeof(u64)) {
		u64 id = take_u64(&ids);
		struct counter *counter = table_get(&counters, &id, sizeof(id));

		counter->event = event;
		event->first_id = event->first_id ?: id;
	}
}

struct event *event_with_id(u64 id)
{
	struct counter *counter = table_find(&counters, &id, sizeof(id));

	return counter ? counter->event : NULL;
}

struct event *event_at(u32 index)
{
	return table_find(&events, &index, sizeof(index));
}

void name_event(struct event *event, const char *name)
{
	if (event && *name)
		snprintf(event->name, sizeof(event->name), "%s", name);
}

bool is_context_switch(const struct event *event)
{
	if (event->attr.type == PERF_TYPE_SOFTWARE)
		return event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
	return starts_with(event->name, "sched:sched_switch");
}

bool is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool has_lbr_calls(const struct event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* Its samples have a copy of the stack, or their user chains come in records of their own. */
bool needs_unwinding(const struct event *event)
{
	const u64 *flags = &event->attr.read_format + 1;

	return (event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
	       (*flags & ATTR_DEFER_CALLCHAIN);
}

static u64 count_bits(u64 mask)
{
	return __builtin_popcountll(mask);
}

/* perf makes sure that all events of a recording have their ID in the same place. */
static const struct event *event_of(const struct perf_event_header *record)
{
	const struct event *first = table_first(&events);
	struct cursor body = body_of(record);
	u64 type, words, id;

	if (events.count <= 1)
		return first;
	type = first->attr.sample_type;
	if (!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return first;
	if (record->type == PERF_RECORD_SAMPLE) {
		words = count_bits(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					   PERF_SAMPLE_ADDR));
		take(&body, type & PERF_SAMPLE_IDENTIFIER ? 0 : words, sizeof(u64));
		return event_with_id(take_u64(&body));
	}
	words = 1 + count_bits(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	take(&body, body.left - (type & PERF_SAMPLE_IDENTIFIER ? 1 : words) * sizeof(u64), 1);
	id = take_u64(&body);
	/* The records that perf makes up for running processes have no ID. */
	return event_with_id(id) ?: first;
}

static u64 take_if(struct cursor *body, u64 present)
{
	return present ? take_u64(body) : 0;
}

static void take_thread_and_time(struct cursor *body, u64 type, struct sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		sample->pid = take_u32(body);
		sample->tid = take_u32(body);
	}
	/* Without its top bits, so that no sum of a damaged time and another overflows. */
	sample->time = take_if(body, type & PERF_SAMPLE_TIME) & (~0ULL >> 2);
}

#define FORMAT_TIMES	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static void skip_counters(struct cursor *body, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? take_u64(body) : 1;

	take(body, count_bits(format & FORMAT_TIMES), sizeof(u64));
	take(body, count, (1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST))) * sizeof(u64));
}

static void take_branches(struct cursor *body, u64 type, struct sample *sample)
{
	sample->nr_branches = take_u64(body);
	take_if(body, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = take(body, sample->nr_branches, sizeof(struct branch));
	if (type & BRANCH_COUNTERS)
		take(body, sample->nr_branches, sizeof(u64));
}

static void skip_registers(struct cursor *body, u64 mask)
{
	if (take_u64(body) != PERF_SAMPLE_REGS_ABI_NONE)
		take(body, count_bits(mask), sizeof(u64));
}

/* It comes after all the fields that we have no use for. */
static u64 take_cgroup(struct cursor body, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;

	if (type & PERF_SAMPLE_REGS_USER)
		skip_registers(&body, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER) {
		u64 size = take_u64(&body);

		take(&body, size, 1);
		take_if(&body, size);
	}
	take_if(&body, type & PERF_SAMPLE_WEIGHT_TYPE);
	take_if(&body, type & PERF_SAMPLE_DATA_SRC);
	take_if(&body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		skip_registers(&body, attr->sample_regs_intr);
	take_if(&body, type & PERF_SAMPLE_PHYS_ADDR);
	return take_u64(&body);
}

static bool decode_sample(struct cursor body, struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	u64 type = attr->sample_type;

	take_if(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(&body, type & PERF_SAMPLE_IP);
	take_thread_and_time(&body, type, sample);
	take(&body, count_bits(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				       PERF_SAMPLE_CPU)), sizeof(u64));
	sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(&body) : attr->sample_period;
	if (type & PERF_SAMPLE_READ) {
		sample->counters = body;
		skip_counters(&body, attr->read_format);
	}
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_addresses = take_u64(&body);
		sample->addresses = take(&body, sample->nr_addresses, sizeof(u64));
	}
	if (type & PERF_SAMPLE_RAW)
		take(&body, take_u32(&body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(&body, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup = take_cgroup(body, attr);
	return !body.overrun;
}

/* Returns false for a damaged record. @sample points into @record. */
bool decode(const struct perf_event_header *record, struct sample *sample)
{
	struct cursor body = body_of(record);
	u64 type;

	*sample = (struct sample){
		.event = event_of(record),
		.cpu_mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
	};
	if (!sample->event)
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return decode_sample(body, sample);
	if (!sample->event->attr.sample_id_all)
		return true;
	type = sample->event->attr.sample_type;
	take(&body, body.left - count_bits(type & SAMPLE_ID_FIELDS) * sizeof(u64), 1);
	take_thread_and_time(&body, type, sample);
	return true;
}

/*
 * In a group such as {cycles,instructions}:S only the leader samples. Each member then gets the
 * sample, with what it has counted since the last one as the period.
 */
void split_by_counter(struct sample *sample, void (*function)(const struct sample *))
{
	u64 format = sample->event->attr.read_format, count = 1;
	bool group = format & PERF_FORMAT_GROUP;
	struct cursor *values = &sample->counters;

	if (!values->at || !(format & PERF_FORMAT_ID)) {
		function(sample);
		return;
	}
	if (group) {
		count = take_u64(values);
		take(values, count_bits(format & FORMAT_TIMES), sizeof(u64));
	}
	while (count--) {
		u64 value = take_u64(values), id;
		struct counter *counter;

		take(values, group ? 0 : count_bits(format & FORMAT_TIMES), sizeof(u64));
		id = take_u64(values);
		take_if(values, format & FORMAT_LOST);
		counter = table_find(&counters, &id, sizeof(id));
		if (!counter || value == counter->value)
			continue;
		sample->event = counter->event;
		/* An inherited event counts for each thread, so its values may also fall. */
		sample->period = value > counter->value ? value - counter->value : value;
		counter->value = value;
		function(sample);
	}
}

static void add_if(struct buffer *record, u64 present, u64 value)
{
	if (present)
		buffer_push(record, value);
}

/* Completes a record that is no sample, with zeroes for the thread, the time and the ID. */
void end_record(struct buffer *record)
{
	const struct event *first = table_first(&events);
	u64 type = first && first->attr.sample_id_all ? first->attr.sample_type : 0;
	size_t padding = -record->size % sizeof(u64);
	size_t size = padding + count_bits(type & SAMPLE_ID_FIELDS) * sizeof(u64);

	memset(buffer_reserve(record, size), 0, size);
	record->size += size;
	((struct perf_event_header *)record->data)->size = record->size;
}

/* Makes the record that the kernel would have, unless the event has fields that we cannot fill. */
bool encode(const struct sample *sample, struct buffer *record)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, sample->cpu_mode };
	u64 type = sample->event->attr.sample_type, id = sample->event->first_id;

	if (type & ~(u64)(SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			  PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP))
		return false;
	buffer_push(record, header);
	add_if(record, type & PERF_SAMPLE_IDENTIFIER, id);
	add_if(record, type & PERF_SAMPLE_IP, sample->ip);
	add_if(record, type & PERF_SAMPLE_TID, (u64)sample->tid << 32 | sample->pid);
	add_if(record, type & PERF_SAMPLE_TIME, sample->time);
	add_if(record, type & PERF_SAMPLE_ID, id);
	add_if(record, type & PERF_SAMPLE_STREAM_ID, id);
	add_if(record, type & PERF_SAMPLE_CPU, 0);
	add_if(record, type & PERF_SAMPLE_PERIOD, sample->period);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		buffer_push(record, sample->nr_addresses);
		buffer_add(record, sample->addresses, sample->nr_addresses * sizeof(u64));
	}
	add_if(record, type & PERF_SAMPLE_CGROUP, sample->cgroup);
	((struct perf_event_header *)record->data)->size = record->size;
	return record->size == (u16)record->size;
}
