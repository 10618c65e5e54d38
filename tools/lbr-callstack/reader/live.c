// SPDX-License-Identifier: GPL-2.0
/*
 * Read from a running 'perf record -o -', and keep the raw data.
 *
 * Left alone, perf empties the kernel's buffers only when one is half full, which at 19 Hz takes
 * minutes. By then a sampled program may be gone. So we wake it with the command "ping" of its
 * --control pipe. perf takes one command in each round. When it has answered two, it has made a
 * whole round since the first, and so has written every record that is older than that.
 *
 * Once perf's events count, we scan the processes that already run. The recording begins after
 * that. Earlier samples are dropped, and the other records follow those of the scan.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

#include "input.h"
#include "tasks.h"

#define PINGS		"ping\nping\n"
#define NR_PINGS	2
#define READ_SIZE	(64 * KIB)
#define PIPE_SIZE	MIB
/* With more than this held back, the recording begins without waiting for the scan. */
#define MOST_HELD	(32 * MIB)

static struct {
	int data, orders, answers, raw;
	/* "all", or process IDs with commas between them. */
	char *targets;
	enum { STARTING, SCANNING, RECORDING } phase;
	s64 began_at;
	struct buffer input, held, for_raw;
	int raw_error;
	int awaited_answers;
	s64 pinged_at, complete_until;
} perf = { -1, -1, -1, -1 };

static s64 ping_period(void)
{
	return recording.continuous ? SECOND : 50 * MILLISECOND;
}

static void ping(void)
{
	perf.pinged_at = now();
	perf.awaited_answers = NR_PINGS;
	write_all(perf.orders, PINGS, strlen(PINGS));
}

void live_start(int data, int orders, int answers, int raw, char *targets)
{
	perf.data = data;
	perf.orders = orders;
	perf.answers = answers;
	perf.raw = raw;
	perf.targets = targets;
	fcntl(data, F_SETFL, O_NONBLOCK);
	fcntl(data, F_SETPIPE_SZ, PIPE_SIZE);
	ping();
}

bool keeps_raw(void)
{
	return perf.raw >= 0 && !perf.raw_error;
}

void keep_raw(const void *data, size_t size)
{
	if (keeps_raw())
		buffer_add(&perf.for_raw, data, size);
}

/* A full disk costs the raw data, but not the profile. The result is errno, or 0. */
int flush_raw(void)
{
	if (keeps_raw() && !write_all(perf.raw, perf.for_raw.data, perf.for_raw.size))
		perf.raw_error = errno;
	perf.for_raw.size = 0;
	return perf.raw_error;
}

/* Adds a record, as if perf had just written it. */
void live_add_record(const struct perf_event_header *record)
{
	keep_raw(record, record->size);
	queue_record(record, false);
}

/* Returns whether one of the kernel's records is not to be taken, or not yet. */
bool live_holds_back(const struct perf_event_header *record)
{
	bool is_moment = record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH ||
			 record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	struct sample sample;

	/* After the first few rounds no record is that old any more. */
	if (perf.phase == RECORDING && (!is_moment || recording.last_time > perf.began_at))
		return false;
	if (!decode(record, &sample) || !sample.time)
		return false;
	if (perf.phase == RECORDING)
		return sample.time < perf.began_at;
	if (!is_moment)
		buffer_add(&perf.held, record, record->size);
	return true;
}

static void begin_scan(void)
{
	char *pid;

	perf.phase = SCANNING;
	if (!strcmp(perf.targets, "all"))
		scan_all_processes();
	else
		while ((pid = strsep(&perf.targets, ",")))
			scan_process(atoi(pid));
}

static void release_held(void)
{
	const struct perf_event_header *record;

	perf.phase = RECORDING;
	for (size_t offset = 0; offset < perf.held.size; offset += record->size) {
		record = perf.held.data + offset;
		live_add_record(record);
	}
	buffer_free(&perf.held);
}

static void end_input(void)
{
	release_held();
	keep_raw(perf.input.data, perf.input.size);
	recording.truncated = perf.input.size;
	close(perf.data);
	perf.data = -1;
	perf.answers = -1;
	flush_until(INT64_MAX);
	flush_raw();
	say("ended");
}

/* At most one pipe's worth, so that a flood of records does not starve the workers. */
static void read_data(void)
{
	for (size_t total = 0; perf.data >= 0 && total <= PIPE_SIZE;) {
		ssize_t size = read(perf.data, buffer_reserve(&perf.input, READ_SIZE), READ_SIZE);
		size_t used;

		if (!size)
			end_input();
		if (size <= 0)
			return;
		total += size;
		perf.input.size += size;
		used = read_pipe_format(perf.input.data, perf.input.size);
		buffer_splice(&perf.input, 0, used, 0);
	}
}

static void read_answers(void)
{
	char text[64];
	ssize_t size = read(perf.answers, text, sizeof(text));

	if (size <= 0) {
		perf.answers = -1;
		return;
	}
	for (ssize_t i = 0; i < size; i++)
		perf.awaited_answers -= text[i] == '\n';
	read_data();
	/* perf answers for the first time once its events count. */
	if (perf.phase == STARTING)
		begin_scan();
	if (perf.awaited_answers <= 0) {
		perf.complete_until = perf.pinged_at;
		flush_until(perf.complete_until);
	}
}

/* Returns the time by which live_serve() must be called. */
s64 live_prepare_poll(struct pollfd *fds)
{
	fds[0] = (struct pollfd){ perf.data, POLLIN };
	fds[1] = (struct pollfd){ perf.answers, POLLIN };
	if (perf.answers < 0 || perf.awaited_answers > 0)
		return INT64_MAX;
	return perf.pinged_at + ping_period();
}

void live_serve(const struct pollfd *fds)
{
	if (fds[0].revents)
		read_data();
	if (fds[1].revents && perf.answers >= 0)
		read_answers();
	if (perf.phase == SCANNING && (scans_have_settled() || perf.held.size > MOST_HELD)) {
		perf.began_at = now();
		release_held();
		say("ready %lld", perf.began_at);
	}
	if (perf.answers >= 0 && perf.awaited_answers <= 0 &&
	    now() >= perf.pinged_at + ping_period())
		ping();
	flush_raw();
}

bool live_ended(void)
{
	return perf.data < 0;
}

/* Takes every record that is older than this call. */
void live_catch_up(s64 deadline)
{
	s64 start = now();

	while (perf.phase == RECORDING && !live_ended() && perf.complete_until < start &&
	       now() < deadline) {
		if (perf.awaited_answers <= 0)
			ping();
		pump(deadline);
	}
}
