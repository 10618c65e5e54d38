/* SPDX-License-Identifier: GPL-2.0 */
/* The profile, and how records add to it. */
#ifndef LBR_CALLSTACK_RECORDS_H
#define LBR_CALLSTACK_RECORDS_H

#include "events.h"
#include "images.h"

struct stack_key {
	u32 event, pid, tid, is_waiting;
	char command[COMMAND_SIZE], process[COMMAND_SIZE];
	const char *cgroup;
	/* Innermost first. */
	struct place *places[];
};

struct stack {
	u64 samples, weight;
	u32 number;
};

struct moment {
	s64 time;
	u64 weight;
	const struct stack *stack;
};

struct profile {
	/* The first is 1. */
	u32 number;
	/* Of struct stack, by struct stack_key. One of a wait that never ended has no samples. */
	struct table stacks;
	/* Its keys are the cgroups' paths. */
	struct table cgroups;
	/* Of struct moment, if the recording has a timeline. */
	struct buffer timeline;
	u64 lost;
	/* Threads that were waiting at the start, with no chain. */
	u64 missing_waits;
};

/* The one that samples go to. */
extern struct profile *profile;

static inline const struct stack_key *key_of(const struct profile *owner,
					     const struct stack *stack)
{
	return table_key(&owner->stacks, stack);
}

static inline size_t depth_of(const struct stack *stack)
{
	return (table_key_size(stack) - sizeof(struct stack_key)) / sizeof(struct place *);
}

/* records.c */
void take_record(const struct perf_event_header *record);

/* samples.c */
struct profile *begin_profile(void);
void free_profile(struct profile *old);
void take_sample(const struct sample *sample);
void take_switch(const struct sample *sample, bool is_in);
void end_waits(s64 time);

/* chains.c */
void add_places(struct buffer *found, const struct sample *sample, struct thread *thread);
void read_unwound_chains(int fd);

/* json.c, pprof.c */
void write_json(const struct profile *done);
void write_pprof(const struct profile *done, s64 start, s64 duration);

#endif
