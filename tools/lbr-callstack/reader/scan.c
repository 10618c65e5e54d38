// SPDX-License-Identifier: GPL-2.0
/*
 * Learn of the processes that already run, from /proc, and make the records that they lack.
 *
 * perf can do that, but it waits for each process's mmap lock, and opens and parses each mapped
 * path as root. So any user could stop it. Here a worker with a time limit reads each process.
 */
#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "input.h"
#include "jobs.h"
#include "records.h"

#define TIME_LIMIT	(5 * SECOND)
/* For a second try, which nothing waits for. */
#define LONG_TIME_LIMIT	(60 * SECOND)

struct scan {
	u32 pid;
	s64 started_at;
};

static u32 nr_awaited;
static bool any_was_late;

bool is_scanning(void)
{
	return nr_awaited;
}

/* One process that does not answer must not keep all samples waiting any longer. */
bool scans_have_settled(void)
{
	return !nr_awaited || any_was_late;
}

/* The record has no time, as for all that is older than the recording. */
static void add_record(u32 type, u16 misc, const struct buffer *fields, const char *text)
{
	struct perf_event_header header = { type, misc };
	struct buffer record = {};

	buffer_push(&record, header);
	buffer_add(&record, fields->data, fields->size);
	buffer_add_string(&record, text);
	end_record(&record);
	live_add_record(record.data);
	buffer_free(&record);
}

static void add_mapping_record(u32 pid, const struct listed_mapping *mapping, const char *path)
{
	const struct file_id *id = &mapping->id;
	u32 ids[] = { pid, pid }, rights[] = { PROT_READ | PROT_EXEC, MAP_PRIVATE };
	u64 range[] = { mapping->start, mapping->end - mapping->start, mapping->offset };
	u64 inode[] = { (u64)id->minor << 32 | id->major, id->inode, 0 };
	struct buffer fields = {};

	buffer_push(&fields, ids);
	buffer_push(&fields, range);
	if (id->build_id.size)
		buffer_add(&fields, &id->build_id, sizeof(u32) + PERF_BUILD_ID_SIZE);
	else
		buffer_push(&fields, inode);
	buffer_push(&fields, rights);
	add_record(PERF_RECORD_MMAP2,
		   PERF_RECORD_MISC_USER | (id->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
		   &fields, *path ? path : "//anon");
	buffer_free(&fields);
}

/* The raw data must name each thread. We ourselves look one up when it is first sampled. */
static void add_command_records(u32 pid)
{
	struct dirent *entry;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	tasks = opendir(path);
	while (tasks && (entry = readdir(tasks))) {
		u32 ids[] = { pid, atoi(entry->d_name) };

		if (ids[1])
			add_record(PERF_RECORD_COMM, 0, &(struct buffer){ ids, sizeof(ids) },
				   get_thread(pid, ids[1])->command);
	}
	if (tasks)
		closedir(tasks);
}

/* The last list that the worker got to its end, or else what there is of the first. */
static struct cursor best_list(struct cursor reply)
{
	struct cursor best = reply;

	while (reply.left) {
		struct cursor start = reply;

		for (u64 count = take_u64(&reply); count && !reply.overrun; count--) {
			take(&reply, 1, sizeof(struct listed_mapping));
			take_string(&reply);
		}
		if (!reply.overrun)
			best = start;
	}
	return best;
}

/* Records that are newer than the scan know better. */
static void apply(const struct scan *scan, struct cursor list)
{
	struct process *process = get_process(scan->pid);
	u64 count = take_u64(&list);

	if (!count || process->started_at >= scan->started_at)
		return;
	drop_mappings_before(process, scan->started_at);
	while (count--) {
		struct listed_mapping mapping;
		const char *path;

		take_into(&list, &mapping, sizeof(mapping));
		path = take_string(&list);
		if (list.overrun)
			return;
		if (strlen(path) < PATH_MAX && !has_mapping_in(process, mapping.start, mapping.end))
			add_mapping_record(scan->pid, &mapping, path);
	}
}

static bool prepare(struct job *job, struct request *request)
{
	struct scan *scan = job->subject;

	scan->started_at = now();
	request->kind = JOB_LIST_MAPPINGS;
	request->pid = scan->pid;
	/* They are for whoever reads the raw data elsewhere. */
	request->wants_build_ids = keeps_raw();
	return true;
}

static void finish(struct job *job, struct cursor reply)
{
	bool is_first_try = job->time_limit == TIME_LIMIT;
	struct scan *scan = job->subject;

	apply(scan, best_list(reply));
	nr_awaited -= is_first_try;
	any_was_late |= job->timed_out;
	if (is_first_try && job->timed_out && !reply.left)
		submit_job((struct job){ prepare, finish, scan, job->account, LONG_TIME_LIMIT });
	else
		free(scan);
}

/* Neither has a kernel thread. A process whose main thread has ended has other threads. */
static bool has_memory_or_threads(u32 pid)
{
	struct stat tasks;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return first_number_in(pid, "statm") || (!stat(path, &tasks) && tasks.st_nlink > 3);
}

void scan_process(u32 pid)
{
	struct stat status;
	struct scan *scan;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", pid);
	if (stat(path, &status))
		return;
	recording.scanned_at = recording.scanned_at ?: now();
	if (!recording.continuous)
		add_command_records(pid);
	/* What it starts may be gone before we hear of it, and is then taken to be this user's. */
	if (pid == recording.launcher)
		owner_of(get_process(pid));
	if (!has_memory_or_threads(pid))
		return;
	nr_awaited++;
	scan = allocate(sizeof(*scan));
	scan->pid = pid;
	submit_job((struct job){ prepare, finish, scan, account_of(status.st_uid), TIME_LIMIT });
}

void scan_all_processes(void)
{
	DIR *directory = opendir("/proc");
	struct dirent *entry;

	if (!directory)
		return;
	recording.scanned_at = now();
	while ((entry = readdir(directory)))
		if (atoi(entry->d_name))
			scan_process(atoi(entry->d_name));
	closedir(directory);
}
