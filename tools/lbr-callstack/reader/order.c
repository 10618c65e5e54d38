// SPDX-License-Identifier: GPL-2.0
/*
 * Put records in order of time.
 *
 * perf copies one CPU's buffer after another, and calls each pass a round. No record of a later
 * round is older than the newest one of the round before the last.
 */
#include "input.h"
#include "records.h"

struct queued {
	s64 time;
	/* Records of one time stay in the order in which they came. */
	u64 serial:63, is_copy:1;
	const struct perf_event_header *record;
};

static struct buffer queue;
static s64 newest, newest_of_last_round;

void queue_record(const struct perf_event_header *record, bool stays_in_memory)
{
	static u64 serial;
	struct queued item;
	struct sample sample;

	if (!decode(record, &sample)) {
		profile->lost += record->type == PERF_RECORD_SAMPLE;
		return;
	}
	if (!sample.time) {
		take_record(record);
		return;
	}
	item = (struct queued){ sample.time, serial++, !stays_in_memory, record };
	if (item.is_copy)
		item.record = duplicate(record, record->size);
	buffer_push(&queue, item);
	newest = MAX(newest, sample.time);
}

static int by_time(const void *first, const void *second)
{
	const struct queued *a = first, *b = second;

	return COMPARE(a->time, b->time) ?: COMPARE((u64)a->serial, (u64)b->serial);
}

void flush_until(s64 time)
{
	size_t count = buffer_count(&queue, struct queued), done = 0;
	struct queued *items = queue.data;

	if (!count)
		return;
	qsort(items, count, sizeof(*items), by_time);
	for (; done < count && items[done].time <= time; done++) {
		take_record(items[done].record);
		if (items[done].is_copy)
			free((void *)items[done].record);
	}
	buffer_splice(&queue, 0, done * sizeof(*items), 0);
}

void end_round(void)
{
	flush_until(newest_of_last_round);
	newest_of_last_round = newest;
}
