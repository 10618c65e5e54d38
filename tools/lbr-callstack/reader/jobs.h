/* SPDX-License-Identifier: GPL-2.0 */
/* Run workers, so that no user's files can delay or crowd out another's. */
#ifndef LBR_CALLSTACK_JOBS_H
#define LBR_CALLSTACK_JOBS_H

#include "reader.h"
#include "table.h"

struct job;

/* What the processes of one user take. */
struct account {
	u32 uid;
	u32 queued, running;
	/* Workers that were killed but have not ended, as on a dead network file system. */
	u32 stuck;
	/* Of the copies of their files. */
	u64 bytes, copies;
	/* The bytes of names that the current profile has taken, and may write. */
	u64 name_bytes;
	s64 allowance;
	s64 last_start;
	/* The queue. Jobs with a deadline come first. */
	struct job *first, *last;
};

struct job {
	/*
	 * This fills in the request, and @offsets and @copies if the job has any, just before the
	 * worker starts. It returns false if there is no sense in starting.
	 */
	bool (*prepare)(struct job *job, struct request *request);
	/* This is called once for each job, with whatever the worker has replied. */
	void (*finish)(struct job *job, struct cursor reply);
	void *subject;
	struct account *account;
	/* How long the worker may run, and when on CLOCK_MONOTONIC its reply is of no more use. */
	s64 time_limit, deadline;

	struct buffer offsets;
	int copies[2];
	bool timed_out;

	struct job *next;
	int pid, reply;
};

void jobs_init(const char *worker);
/* Of struct account. */
extern struct table accounts;

struct account *account_of(u32 uid);
void submit_job(struct job job);

/* For pump(): the descriptor that tells of a worker's end, and the next time limit. */
int jobs_fd(void);
s64 jobs_advance(void);
void jobs_reap(void);

#endif
