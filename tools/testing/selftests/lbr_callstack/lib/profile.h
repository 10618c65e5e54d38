/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling through perf_event_open(), with the attributes that perf uses. */
#ifndef PROFILE_H
#define PROFILE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "machine.h"

/* In place of a process: every task on the test CPUs, as with "perf record -a". */
#define ALL_TASKS	(-1)

struct sample {
	uint64_t ip;
	bool in_kernel;
	bool precise;
	/* The chain came in a record of its own, on the way back to user mode. */
	bool deferred;
	unsigned int nr_kernel_frames;
	/* The user part of the chain. */
	const uint64_t *frames;
	unsigned int nr_frames;
	/* NULL unless the event asked for branch records. */
	const struct perf_branch_entry *records;
	unsigned int nr_records;
	uint64_t hw_idx;
	/* After with_user_stack(). */
	uint64_t bp, sp;
	const uint64_t *stack;
	unsigned int stack_size;
};

struct profile {
	struct perf_event_attr attr;
	/* Optional: for perf_event_open(), and the leader of a group. */
	unsigned long flags;
	const struct profile *leader;

	int fds[NR_TEST_CPUS];
	struct perf_event_mmap_page *buffers[NR_TEST_CPUS];
	struct sample *samples;
	unsigned int nr_samples;
	/* How often the kernel stopped the event for taking too many samples. */
	unsigned int throttles;
};

/* Each of these is an event with call chains, as with "perf record -g". */
struct perf_event_attr event(uint32_t type, uint64_t config, uint64_t period);
struct perf_event_attr cpu_clock(void);
struct perf_event_attr cycles_every(uint64_t period);
/* Like perf, this falls back to cpu_clock() on a machine without a PMU. */
struct perf_event_attr cycles(void);
/* @name is like "sched/sched_switch". */
struct perf_event_attr tracepoint(const char *name);
struct perf_event_attr getppid_calls(void);
struct perf_event_attr kprobe_at(const char *function);
/* @code is in this program. */
struct perf_event_attr uprobe_at(const void *code, bool on_return);

/* As with the modifier ":u". */
struct perf_event_attr in_user_mode(struct perf_event_attr attr);
/* The same, and a sample that skids into the kernel gets no kernel chain. */
struct perf_event_attr without_kernel(struct perf_event_attr attr);
/* As with "--call-graph lbr". */
struct perf_event_attr with_lbr(struct perf_event_attr attr);
/* The same if the module has a ring. Otherwise @attr stays as it is. */
struct perf_event_attr with_any_lbr(struct perf_event_attr attr);
/* As with "--call-graph dwarf", but the call chain stays. */
struct perf_event_attr with_user_stack(struct perf_event_attr attr);
/* As with "--call-graph fp,defer". */
struct perf_event_attr with_deferred_chain(struct perf_event_attr attr);

/* Without a buffer, an event takes its chains all the same. ALL_TASKS means the first CPU's. */
int open_unbuffered(struct perf_event_attr attr, pid_t target);
/* The same for ALL_TASKS at a tracepoint, or at a function that the compiler may have renamed. */
int open_probe(const char *place, uint64_t sample_type);
bool is_tracepoint(const char *place);

/* Open @profile->attr for @target and its later children. Returns 0 or an errno. */
int profile_try_open(struct profile *profile, pid_t target);
struct profile *profile_open(struct perf_event_attr attr, pid_t target);
/* Open it for a workload that is stopped, and resume that. */
struct profile *profile_run(struct perf_event_attr attr, pid_t workload);
void profile_close(struct profile *profile);

/* Wait a moment for samples, and add them to @profile->samples. */
void profile_read(struct profile *profile);
/* Read until @profile has at least @nr samples. */
void read_samples(struct profile *profile, unsigned int nr);
/* Drop every sample that was taken before this call. */
void profile_forget(struct profile *profile);

#endif
