// SPDX-License-Identifier: GPL-2.0
/* Hand a profile to reader.py, which describes the arrays, as one line of JSON. */
#include <stdio.h>

#include "input.h"
#include "records.h"

/* Bytes that are not UTF-8 pass as they are, and Python keeps them as it keeps file names. */
static void write_string(const char *text)
{
	putchar_unlocked('"');
	for (; *text; text++) {
		if ((u8)*text < ' ' || *text == '"' || *text == '\\')
			printf("\\u%04x", *text);
		else
			putchar_unlocked(*text);
	}
	putchar_unlocked('"');
}

static const char *comma_after(u64 count)
{
	return count ? "," : "";
}

static void write_events(void)
{
	const struct event *event;

	table_for_each(event, &events) {
		printf("%s[", comma_after(event->index));
		write_string(event->name);
		printf(",%d,%d,%d,%d]", !!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN),
		       is_context_switch(event), (int)event->attr.context_switch, is_clock(event));
	}
}

static void write_images(void)
{
	struct image *image;
	u32 count = 0;

	table_for_each(image, &images) {
		const struct build_id *id = build_id_of(image);

		printf("%s[", comma_after(count));
		image->number = count++;
		write_string(image->is_generated ? "[JIT]" : image->path);
		printf(",\"");
		for (u32 i = 0; i < id->size; i++)
			printf("%02x", id->bytes[i]);
		printf("\",%llu,%u,%u]", code_offset(image),
		       has_copy(image) ? OUTCOME_COPIED : image->outcome,
		       image->kind == IMAGE_PERF_MAP ? image->pid : 0);
	}
}

static void write_places(void)
{
	struct place *place;
	u32 count = 0;

	table_for_each(place, &places) {
		struct cursor frames = frames_of(place);
		struct frame frame;

		printf("%s[%u,%llu,%u", comma_after(count), place->image->number,
		       file_offset(place), place->flags);
		place->number = count++;
		while (take_frame(&frames, &frame)) {
			printf(",[");
			write_string(frame.function);
			putchar_unlocked(',');
			write_string(frame.source);
			printf(",%u]", frame.line);
		}
		putchar_unlocked(']');
	}
}

static void write_stacks(const struct profile *done)
{
	struct stack *stack;
	u32 count = 0;

	table_for_each(stack, &done->stacks) {
		const struct stack_key *key = key_of(done, stack);

		if (!stack->samples)
			continue;
		printf("%s[%llu,%llu,%u,%u,%u,%u,", comma_after(count), stack->samples,
		       stack->weight, key->event, key->pid, key->tid, key->is_waiting);
		stack->number = count++;
		write_string(key->command);
		putchar_unlocked(',');
		write_string(key->process);
		putchar_unlocked(',');
		write_string(key->cgroup);
		for (size_t i = 0; i < depth_of(stack); i++)
			printf(i ? ",%u" : ",[%u", key->places[i]->number);
		printf("]]");
	}
}

void write_json(const struct profile *done)
{
	const struct moment *moment;
	const u32 *pid;

	printf("profile {\"events\":[");
	write_events();
	printf("],\"images\":[");
	write_images();
	printf("],\"places\":[");
	write_places();
	printf("],\"stacks\":[");
	write_stacks(done);
	printf("],\"timeline\":[");
	buffer_for_each(moment, &done->timeline)
		printf("%s[%lld,%llu,%u]", comma_after(moment != done->timeline.data), moment->time,
		       moment->weight, moment->stack->number);
	printf("],\"launched\":[");
	buffer_for_each(pid, &launched)
		printf("%s%u", comma_after(pid != launched.data), *pid);
	printf("],\"lost\":%llu,\"missing_waits\":%llu,\"truncated\":%d,\"raw_error\":%d,",
	       done->lost, done->missing_waits, recording.truncated, flush_raw());
	say("\"first_time\":%lld,\"last_time\":%lld,\"clock_offset\":%lld}", recording.first_time,
	    recording.last_time, recording.clock_offset);
}
