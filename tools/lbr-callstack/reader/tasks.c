// SPDX-License-Identifier: GPL-2.0
/* Nothing here reads a file of /proc that takes one of the process's locks. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "images.h"

#define MOST_GENERATIONS	32

struct exit {
	u32 tid;
	s64 time;
};

struct table threads = TABLE_OF(struct thread);
struct table processes = TABLE_OF(struct process);
struct buffer launched;

/* Of struct exit, oldest first. */
static struct buffer exits;

static bool is_alive(u32 id)
{
	return recording.live && (s32)id > 0 && (!kill(id, 0) || errno != ESRCH);
}

static void set_command(char *command, const char *text)
{
	memset(command, 0, COMMAND_SIZE);
	memcpy(command, text, strnlen(text, COMMAND_SIZE - 1));
}

/* For a thread that is older than the recording, if perf was not asked to list those. */
static void read_command(char *command, u32 id)
{
	struct buffer text = {};
	char path[32];

	if (!id)
		set_command(command, "swapper");
	if (!id || !recording.live)
		return;
	snprintf(path, sizeof(path), "/proc/%u/comm", id);
	if (buffer_read_file(&text, path) && text.size) {
		((char *)text.data)[text.size - 1] = '\0';
		set_command(command, text.data);
	}
	buffer_free(&text);
}

struct process *find_process(u32 pid)
{
	return table_find(&processes, &pid, sizeof(pid));
}

static void mark_launched(struct process *process)
{
	process->is_launched = true;
	buffer_push(&launched, process->pid);
}

static struct process *add_process(u32 pid)
{
	struct process *process = table_get(&processes, &pid, sizeof(pid));

	process->pid = pid;
	if (pid && pid == recording.launcher && !launched.size)
		mark_launched(process);
	return process;
}

struct process *get_process(u32 pid)
{
	struct process *process = find_process(pid);

	if (!process) {
		process = add_process(pid);
		read_command(process->command, pid);
	}
	return process;
}

/* The process ends, calls exec, or its number goes to another. */
static void end_program(struct process *process)
{
	free_mappings(&process->mappings);
	free(process->cgroup);
	process->cgroup = NULL;
	if (process->perf_map)
		process->perf_map->has_ended = true;
	process->perf_map = NULL;
	process->has_owner = false;
	process->is_forked = false;
}

/* We may not know all of its threads. */
static void forget_if_gone(struct process *process)
{
	if (process->nr_threads || is_alive(process->pid))
		return;
	end_program(process);
	table_delete(&processes, process);
}

static struct thread *add_thread(struct process *process, u32 tid)
{
	struct thread *thread = table_get(&threads, &tid, sizeof(tid));

	if (thread->process)
		thread->process->nr_threads--;
	*thread = (struct thread){ .tid = tid, .process = process };
	process->nr_threads++;
	return thread;
}

struct thread *get_thread(u32 pid, u32 tid)
{
	struct thread *thread = table_find(&threads, &tid, sizeof(tid));

	/* The last samples of a thread that has been reaped have -1 for the process. */
	if (!thread || (thread->process->pid != pid && (s32)pid >= 0)) {
		thread = add_thread(get_process(pid), tid);
		read_command(thread->command, tid);
	}
	return thread;
}

/* The @time is 0 where perf only lists a thread that was already running. */
void task_forked(u32 pid, u32 tid, u32 parent_pid, u32 parent_tid, s64 time)
{
	struct process *process = pid == tid ? add_process(pid) : get_process(pid);
	struct thread *parent, *thread;

	if (!time) {
		if (pid == tid)
			process->parent = parent_pid;
		add_thread(process, tid);
		return;
	}
	parent = get_thread(parent_pid, parent_tid);
	if (parent->tid == tid)
		return;
	thread = add_thread(process, tid);
	set_command(thread->command, parent->command);
	if (process == parent->process)
		return;

	end_program(process);
	set_command(process->command, parent->command);
	process->parent = parent_pid;
	process->started_at = time;
	process->is_forked = true;
	process->is_launched = false;
	process->had_owner = false;
	if (parent->process->is_launched)
		mark_launched(process);
	copy_mappings(process, parent->process);
}

void task_renamed(u32 pid, u32 tid, const char *command, bool by_exec, s64 time)
{
	struct thread *thread = get_thread(pid, tid);

	set_command(thread->command, command);
	if (pid == tid)
		set_command(thread->process->command, command);
	if (!by_exec)
		return;
	/* If another thread called exec, the main one has exited and left it the number. */
	thread->has_exited = false;
	end_program(thread->process);
	thread->process->started_at = time;
	if (pid == recording.launcher)
		recording.launcher = 0;
}

static void note_exit(struct thread *thread, s64 time)
{
	struct exit exit = { thread->tid, time };

	thread->has_exited = true;
	buffer_push(&exits, exit);
}

void task_exited(u32 pid, u32 tid, s64 time)
{
	struct thread *thread = table_find(&threads, &tid, sizeof(tid));
	struct process *process = find_process(pid);

	if (thread)
		note_exit(thread, time);
	/* A JVM writes its map just before it exits, and a container's /tmp goes soon after. */
	if (process && process->perf_map && pid == tid)
		update_perf_map(process->perf_map);
}

/*
 * A thread is sampled for a while after its EXIT record, so it is kept that long. The chains of
 * threads that were waiting at the start can come much later than that.
 */
void forget_exited_tasks(s64 time)
{
	s64 delay = recording.view == VIEW_SAMPLES ? SECOND : 30 * SECOND;
	struct exit *exit = exits.data;

	/* In batches, since the rest of the list is moved. */
	if (!exits.size || time < exit->time + 2 * delay)
		return;
	buffer_for_each(exit, &exits) {
		struct thread *thread = table_find(&threads, &exit->tid, sizeof(exit->tid));
		struct process *process;

		if (time < exit->time + delay)
			break;
		if (!thread || !thread->has_exited)
			continue;
		process = thread->process;
		process->nr_threads--;
		table_delete(&threads, thread);
		forget_if_gone(process);
	}
	buffer_splice(&exits, 0, (void *)exit - exits.data, 0);
}

/* Some have no EXIT record: it was lost, or the thread changed its number in an exec. */
void forget_missing_tasks(bool records_were_lost)
{
	static size_t threads_after_last_time;
	struct process *process;
	struct thread *thread;

	forget_exited_tasks(now());
	table_for_each(process, &processes)
		forget_if_gone(process);
	if (!records_were_lost && threads.count < 2 * threads_after_last_time)
		return;
	threads_after_last_time = 0;
	table_for_each(thread, &threads) {
		if (is_alive(thread->tid))
			threads_after_last_time++;
		else if (!thread->has_exited)
			note_exit(thread, now());
	}
}

/* Of one of the process's files in /proc, or 0. */
u64 first_number_in(u32 pid, const char *file)
{
	char path[64], text[24] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, file);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, text, sizeof(text) - 1) < 0)
		*text = '\0';
	close(fd);
	return strtoull(text, NULL, 10);
}

/* The links in /proc/PID/ns are no way to the namespace, since they may wait for an exec. */
static bool read_owner(u32 pid, struct owner *owner)
{
	struct stat directory;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", pid);
	if (stat(path, &directory))
		return false;
	*owner = (struct owner){ directory.st_uid, first_number_in(pid, "mountinfo") };
	return true;
}

/* A process that is already gone is taken to be its nearest known ancestor's. */
struct owner owner_of(struct process *process)
{
	struct owner owner = { UNKNOWN_UID };
	struct process *source = process;
	u32 pid = process->pid;

	if (process->has_owner)
		return process->owner;
	for (int i = 0; recording.live && i < MOST_GENERATIONS; i++) {
		if (read_owner(pid, &owner) || !source)
			break;
		if (source->had_owner) {
			owner = source->owner;
			break;
		}
		pid = source->parent;
		source = find_process(pid);
	}
	process->owner = owner;
	process->has_owner = true;
	process->had_owner = true;
	return owner;
}

/* Its root may still have the files of a process that has ended. The result is 0 for none. */
u32 living_ancestor(const struct process *process)
{
	for (int i = 0; process && i < MOST_GENERATIONS; i++) {
		if (is_alive(process->parent))
			return process->parent;
		process = find_process(process->parent);
	}
	return 0;
}

bool shares_mounts(u32 pid, struct owner owner)
{
	return owner.mount_namespace && first_number_in(pid, "mountinfo") == owner.mount_namespace;
}
