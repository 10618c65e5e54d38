// SPDX-License-Identifier: GPL-2.0
/*
 * Learn the mappings of running processes from /proc.
 *
 * perf can do that, but it waits for each process's mmap lock, and opens each mapped path to read
 * a build ID. Either lets any user stop it. Here a worker with a time limit reads each process.
 */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input.h"
#include "jobs.h"
#include "tasks.h"

#define TIME_LIMIT	(3 * SECOND)

struct scan {
	u32 pid;
	s64 started_at;
};

static u32 nr_scans;
/* Records wait until the first scan of all processes is done. */
static bool holds_records;

bool is_scanning(void)
{
	return nr_scans;
}

static bool prepare(struct job *job, struct request *request)
{
	struct scan *scan = job->subject;

	scan->started_at = now();
	request->kind = JOB_READ_MAPS;
	request->pid = scan->pid;
	return true;
}

/* The file's time is left 0, as for all that is older than what we know. */
static void add_line(struct process *process, const char *line)
{
	struct file_id id = {};
	struct mapping mapping;
	int length = 0;

	if (sscanf(line, "%llx-%llx %*s %llx %x:%x %llu %n", &mapping.start, &mapping.end,
		   &mapping.offset, &id.major, &id.minor, &id.inode, &length) != 6 ||
	    mapping.start >= mapping.end || strlen(line + length) >= PATH_MAX)
		return;
	mapping.file = new_mapped_file(line + length, &id, 0);
	add_mapping(process, mapping);
}

/* Records that are newer than the scan know better. */
static void apply(struct process *process, const struct scan *scan, struct cursor reply)
{
	struct buffer old = process->mappings;
	struct mapping *mapping;
	char *end;

	process->mappings = (struct buffer){};
	while ((end = memchr(reply.at, '\n', reply.left))) {
		*end = '\0';
		add_line(process, take_string(&reply));
	}
	buffer_for_each(mapping, &old)
		if (mapping->file->time >= scan->started_at)
			add_mapping(process, *mapping);
	free_mappings(&old);
}

static void finish(struct job *job, struct cursor reply)
{
	struct scan *scan = job->subject;

	if (reply.left && get_process(scan->pid)->started_at < scan->started_at)
		apply(get_process(scan->pid), scan, reply);
	free(scan);
	/* A process that does not answer must not keep the others' samples waiting any longer. */
	if ((!--nr_scans || job->timed_out) && holds_records) {
		holds_records = false;
		hold_records(false);
	}
}

void scan_process(u32 pid)
{
	struct scan scan = { pid };
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", pid);
	if (stat(path, &status))
		return;
	nr_scans++;
	submit_job((struct job){ prepare, finish, duplicate(&scan, sizeof(scan)),
				 account_of(status.st_uid), TIME_LIMIT });
}

/* It has no program, and one thread. A process whose main thread has ended has more. */
static bool is_kernel_thread(u32 pid)
{
	struct stat tasks;
	char path[32], target;

	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	if (readlink(path, &target, 1) >= 0 || errno != ENOENT)
		return false;
	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return stat(path, &tasks) || tasks.st_nlink <= 3;
}

/* It is done again after records were lost, since those may have been of mappings. */
void scan_all_processes(bool is_first)
{
	DIR *directory = is_scanning() ? NULL : opendir("/proc");
	struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		u32 pid = atoi(entry->d_name);

		if (pid && !is_kernel_thread(pid))
			scan_process(pid);
	}
	closedir(directory);
	holds_records = is_first && is_scanning();
	hold_records(holds_records);
}
