// SPDX-License-Identifier: GPL-2.0
/*
 * Read from a running 'perf record -o -'.
 *
 * Left alone, perf empties the kernel's buffers only when one is half full, which at 19 Hz takes
 * minutes. By then a sampled program may be gone. So we wake it with the command "ping" of its
 * --control pipe. perf takes one command in each round. When it has answered two, it has made a
 * whole round since the first, and so has written every record that is older than that.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

#include "input.h"
#include "tasks.h"

#define PINGS		"ping\nping\n"
#define NR_PINGS	2
#define READ_SIZE	(64 << 10)
#define PIPE_SIZE	(1 << 20)

static struct {
	int data, orders, answers, raw;
	int raw_error;
	struct buffer input;
	bool is_ready;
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

void live_start(int data, int orders, int answers, int raw)
{
	perf.data = data;
	perf.orders = orders;
	perf.answers = answers;
	perf.raw = raw;
	fcntl(data, F_SETFL, O_NONBLOCK);
	fcntl(data, F_SETPIPE_SZ, PIPE_SIZE);
	ping();
}

/* A full disk costs the raw data, but not the profile. */
static void keep_raw(const void *data, size_t size)
{
	if (perf.raw >= 0 && !perf.raw_error && !write_all(perf.raw, data, size))
		perf.raw_error = errno;
}

int raw_error(void)
{
	return perf.raw_error;
}

static void end_input(void)
{
	keep_raw(perf.input.data, perf.input.size);
	recording.truncated = perf.input.size;
	close(perf.data);
	perf.data = -1;
	perf.answers = -1;
	hold_records(false);
	flush_until(INT64_MAX);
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
		/* Only whole records, so that live_add_record() can put one after them. */
		keep_raw(perf.input.data, used);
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
	if (!perf.is_ready) {
		perf.is_ready = true;
		say("ready");
		if (recording.continuous)
			scan_all_processes(true);
	}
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
	if (perf.answers >= 0 && perf.awaited_answers <= 0 &&
	    now() >= perf.pinged_at + ping_period())
		ping();
}

bool live_ended(void)
{
	return perf.data < 0;
}

/* Takes every record that is older than this call. */
void live_catch_up(s64 deadline)
{
	s64 start = now();

	while (perf.is_ready && !live_ended() && perf.complete_until < start && now() < deadline) {
		if (perf.awaited_answers <= 0)
			ping();
		pump(deadline);
	}
}

/* Adds a record of our own, as if perf had written it. */
void live_add_record(const struct buffer *record)
{
	keep_raw(record->data, record->size);
	queue_record(record->data, false);
}
