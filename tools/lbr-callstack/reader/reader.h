/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader turns perf's binary records into a profile with names.
 *
 *   input.c, live.c   split a file, or the pipe from a running perf, into records
 *   scan.c            adds records for the processes that were already running
 *   events.c          decodes them, by the attributes of their events
 *   order.c           sorts them by time
 *   records.c         follows the threads (tasks.c), and adds each sample to the profile
 *   images.c          has a worker (jobs.c) copy each file in which a sample falls
 *   places.c          has a worker name the sampled addresses, once the profile is complete
 *   json.c, pprof.c   write the profile
 *
 * It has one thread, and waits only in pump(). Times are those of the records' clock, in
 * nanoseconds, unless a comment says otherwise.
 */
#ifndef LBR_CALLSTACK_READER_H
#define LBR_CALLSTACK_READER_H

#include "protocol.h"

enum view {
	/* Each sample weighs its period. */
	VIEW_SAMPLES,
	/* A context switch weighs the time until the thread runs again. */
	VIEW_OFF_CPU,
	/* Those, and the samples of a clock. */
	VIEW_WALL,
};

struct recording {
	enum view view;
	/* The processes are on this machine now, and the records' clock is CLOCK_MONOTONIC. */
	bool live;
	/* There is a profile for each interval, and it does not tell threads apart. */
	bool continuous;
	bool timeline;
	/* For a continuous recording: the reader, the program that started it, and perf. */
	u32 own_pids[3];
	/* This process's samples are left out until it calls exec. */
	u32 launcher;

	s64 first_time, last_time;
	/* When running processes were last scanned. Their mappings count as made then. */
	s64 scanned_at;
	/* Add this to a record's time for CLOCK_REALTIME. */
	s64 clock_offset;
	/* It comes from the file's mtime, and so may be far too late. */
	bool clock_is_estimated;
	/* For a stored recording: its file's owner, and the mtime. */
	u32 uid;
	s64 written_at;
	bool truncated;
};

extern struct recording recording;

/* Sends a line to the Python program that started us. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Serves perf and the workers once, waiting for them no later than @deadline on CLOCK_MONOTONIC. */
void pump(s64 deadline);

static inline s64 now(void)
{
	return clock_now(CLOCK_MONOTONIC);
}

#endif
