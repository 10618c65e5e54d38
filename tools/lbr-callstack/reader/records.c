// SPDX-License-Identifier: GPL-2.0
/* What each of the kernel's records means. They come here in order of time. */
#include "kernel.h"
#include "records.h"

static void take_file_id(struct cursor *body, u16 misc, struct file_id *id)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		u8 size = take_u32(body);
		struct cursor bytes = take_part(body, PERF_BUILD_ID_SIZE);

		id->build_id.size = MIN(size, PERF_BUILD_ID_SIZE);
		take_into(&bytes, id->build_id.bytes, id->build_id.size);
		return;
	}
	id->major = take_u32(body);
	id->minor = take_u32(body);
	id->inode = take_u64(body);
	id->generation = take_u64(body);
}

static void take_mapping(const struct perf_event_header *record, const struct sample *sample)
{
	struct cursor body = body_of(record);
	u32 pid = take_u32(&body);
	struct file_id id = {};
	struct mapping mapping;
	const char *path;

	take_u32(&body);
	mapping.start = take_u64(&body);
	mapping.end = mapping.start + take_u64(&body);
	mapping.offset = take_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		take_file_id(&body, record->misc, &id);
		/* The protection and the flags. */
		take_u64(&body);
	}
	path = take_string(&body);
	if (body.overrun || strlen(path) >= PATH_MAX || (record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return;

	if (sample->cpu_mode == PERF_RECORD_MISC_KERNEL) {
		kernel_mapped(path, &id.build_id, mapping.start, mapping.offset);
	} else if (sample->cpu_mode == PERF_RECORD_MISC_USER && mapping.start < mapping.end) {
		mapping.file = new_mapped_file(path, &id, sample->time ?: recording.scanned_at);
		add_mapping(get_process(pid), mapping);
	}
}

static void take_task(const struct perf_event_header *record, s64 time)
{
	struct cursor body = body_of(record);
	u32 pid = take_u32(&body), parent_pid = take_u32(&body);
	u32 tid = take_u32(&body), parent_tid = take_u32(&body);

	if (record->type == PERF_RECORD_EXIT)
		task_exited(pid, tid, time);
	else
		/* perf sets this flag on the forks that it makes up for running threads. */
		task_forked(pid, tid, parent_pid, parent_tid,
			    record->misc & PERF_RECORD_MISC_FORK_EXEC ? 0 : time ?: 1);
}

static void take_command(const struct perf_event_header *record, s64 time)
{
	struct cursor body = body_of(record);
	u32 pid = take_u32(&body), tid = take_u32(&body);

	task_renamed(pid, tid, take_string(&body), record->misc & PERF_RECORD_MISC_COMM_EXEC, time);
}

static void take_kernel_symbol(struct cursor body)
{
	u64 start = take_u64(&body);
	u32 size = take_u32(&body);
	u16 flags = take_u32(&body) >> 16;

	kernel_symbol_changed(start, size, take_string(&body),
			      flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

/* In a container, all processes outside it have the ID 0, so their mappings would be mixed up. */
static bool is_of_outsider(const struct perf_event_header *record, const struct sample *sample)
{
	struct cursor body = body_of(record);

	if (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2 &&
	    record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
		return false;
	return !take_u32(&body) && sample->cpu_mode != PERF_RECORD_MISC_KERNEL;
}

void take_record(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);
	struct sample sample;
	u64 id;

	if (!decode(record, &sample))
		return;
	if (sample.time) {
		recording.first_time = MIN(recording.first_time ?: sample.time, sample.time);
		recording.last_time = MAX(recording.last_time, sample.time);
		forget_exited_tasks(sample.time);
	}
	if (is_of_outsider(record, &sample))
		return;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (sample.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			split_by_counter(&sample, take_sample);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		take_switch(&sample, !(record->misc & PERF_RECORD_MISC_SWITCH_OUT));
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(record, &sample);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(record, sample.time);
		break;
	case PERF_RECORD_COMM:
		take_command(record, sample.time);
		break;
	case PERF_RECORD_CGROUP:
		id = take_u64(&body);
		add_cgroup(id, take_string(&body));
		break;
	case PERF_RECORD_KSYMBOL:
		take_kernel_symbol(body);
		break;
	case PERF_RECORD_LOST:
		take_u64(&body);
		profile->lost += take_u64(&body);
		break;
	}
}
