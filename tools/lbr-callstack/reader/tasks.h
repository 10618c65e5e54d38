/* SPDX-License-Identifier: GPL-2.0 */
/* Threads, processes and their mappings, as they were at the time of the current record. */
#ifndef LBR_CALLSTACK_TASKS_H
#define LBR_CALLSTACK_TASKS_H

#include "reader.h"
#include "table.h"

#define COMMAND_SIZE	16

struct image;
struct stack;

/* What one record said was mapped. The parts of a split mapping and forked processes share it. */
struct mapped_file {
	u32 references;
	/* The time is 0 if the mapping is older than a stored recording. */
	s64 time;
	struct file_id id;
	/* It is looked up when the first sample falls in the mapping. */
	struct image *image;
	/* It is memory for generated code, which has no image of its own. */
	bool is_anonymous;
	char path[];
};

struct mapping {
	u64 start, end, offset;
	struct mapped_file *file;
};

/* Whose a process is. Files at one path may differ between two of these. */
struct owner {
	u64 uid;
	/* The ID of the first mount that it sees. Each mount namespace has its own. */
	u64 mount_namespace;
};

struct process {
	u32 pid, parent;
	char command[COMMAND_SIZE];
	u32 nr_threads;
	/* Of struct mapping, by address. */
	struct buffer mappings;
	/* When it was forked or last called exec, or 0 if that was before the recording. */
	s64 started_at;
	/* It has not called exec, so it may run code that its parent generated. */
	bool is_forked;
	/* It is the launcher, or a descendant. */
	bool is_launched;
	/* The owner is looked up anew after an exec, but stays if the process is gone by then. */
	bool has_owner, had_owner;
	struct owner owner;
	/* For samples that do not say. */
	char *cgroup;
	struct image *perf_map;
};

struct thread {
	u32 tid;
	char command[COMMAND_SIZE];
	struct process *process;
	bool has_exited;

	/* The wait that it is in. The stack is NULL if nobody could take it. */
	bool is_waiting;
	struct stack *wait;
	s64 waiting_since;
	/* Its first and last context switches, and whether the first one put it on a CPU. */
	s64 first_switch, last_switch;
	bool first_was_in;
};

extern struct table threads, processes;
/* The u32 IDs of all launched processes. */
extern struct buffer launched;

/* tasks.c */
struct process *get_process(u32 pid);
struct process *find_process(u32 pid);
struct thread *get_thread(u32 pid, u32 tid);
void task_forked(u32 pid, u32 tid, u32 parent_pid, u32 parent_tid, s64 time);
void task_renamed(u32 pid, u32 tid, const char *command, bool by_exec, s64 time);
void task_exited(u32 pid, u32 tid, s64 time);
void forget_exited_tasks(s64 time);
void forget_missing_tasks(bool records_were_lost);
u64 first_number_in(u32 pid, const char *file);
struct owner owner_of(struct process *process);
u32 living_ancestor(const struct process *process);
bool shares_mounts(u32 pid, struct owner owner);

/* mappings.c */
struct mapped_file *new_mapped_file(const char *path, const struct file_id *id, s64 time);
void add_mapping(struct process *process, struct mapping mapping);
void copy_mappings(struct process *to, const struct process *from);
void free_mappings(struct buffer *mappings);
void drop_mappings_before(struct process *process, s64 time);
bool has_mapping_in(const struct process *process, u64 start, u64 end);
const struct mapping *find_mapping(const struct process *process, u64 address);

/* scan.c */
void scan_process(u32 pid);
void scan_all_processes(void);
bool is_scanning(void);
bool scans_have_settled(void);

/* cgroups.c */
void add_cgroup(u64 id, const char *path);
const char *cgroup_of(u64 id, struct process *process);
void forget_removed_cgroups(void);

#endif
