// SPDX-License-Identifier: GPL-2.0
/*
 * The reader's options and commands. lbr_callstack/reader.py is the only program that uses them.
 *
 * A command is a line on standard input. Times are in nanoseconds, and addresses in hexadecimal.
 *
 *   wait SINCE PID TID FRAME...    add a thread that was already waiting
 *   scan PID                       read a process's mappings
 *   chain PID TID FRAME...         add a sample of a scanned process
 *   finish END                     once perf has ended, reply with "profile JSON", and exit
 *   rotate START LENGTH PATIENCE   reply with the samples so far, as one or more of "part SIZE"
 *                                  with that many bytes of pprof, and then "rotated LOST"
 *
 * A FRAME is "u:ADDRESS", "k:ADDRESS", or "n:NAME" for a function of the kernel. Unasked, the
 * reader says "ready TIME" when the recording begins, "ended" when perf's output has ended,
 * "progress TEXT", and before it exits either "error TEXT" or "unwind", which asks for --unwound.
 */
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "input.h"
#include "kernel.h"
#include "records.h"

#define WORKER		"lbr-callstack-worker"
/* All copies together, after a live recording. Each job has a limit of its own too. */
#define COPY_PATIENCE	(30 * SECOND)

struct recording recording;

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
}

void die(const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	say("error %s", text);
	exit(1);
}

/* Returns whether @fd can be read. */
static bool pump_and_poll(s64 deadline, int fd)
{
	struct pollfd fds[2 + NR_LIVE_FDS] = { { fd, POLLIN }, { jobs_fd(), POLLIN } };
	s64 for_jobs = jobs_advance(), for_perf = live_prepare_poll(fds + 2), delay;
	struct timespec timeout;

	delay = MIN(deadline, MIN(for_jobs, for_perf)) - now();
	delay = MAX(delay, 0);
	timeout = (struct timespec){ delay / SECOND, delay % SECOND };
	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	if (recording.live)
		recording.clock_offset = clock_now(CLOCK_REALTIME) - now();
	if (fds[1].revents)
		jobs_reap();
	live_serve(fds + 2);
	return fds[0].revents;
}

void pump(s64 deadline)
{
	pump_and_poll(deadline, -1);
}

static void drain_perf(void)
{
	while (!live_ended())
		pump(INT64_MAX);
	flush_until(INT64_MAX);
	end_pipe_format();
}

static _Noreturn void finish(s64 end)
{
	drain_perf();
	end_waits(end);
	say("progress Naming %zu addresses", places.count);
	complete_copies(profile->number, recording.live ? now() + COPY_PATIENCE : INT64_MAX);
	name_places(profile->number, INT64_MAX);
	write_json(profile);
	exit(0);
}

/* Samples go on into the next profile while this one is named. */
static void rotate(s64 start, s64 length, s64 patience)
{
	struct profile *done;
	s64 called_at = now();

	live_catch_up(called_at + patience / 4);
	done = begin_profile();
	complete_copies(done->number, called_at + patience / 2);
	name_places(done->number, called_at + patience);
	write_pprof(done, start, length);
	say("rotated %llu", done->lost);

	forget_missing_tasks(done->lost);
	/* The lost records may have been of mappings. */
	if (done->lost && !is_scanning())
		scan_all_processes();
	free_profile(done);
	forget_images(profile->number);
	forget_removed_cgroups();
	refresh_kernel_symbols();
	malloc_trim(0);
}

static s64 take_number(char **words)
{
	return strtoll(strsep(words, " ") ?: "", NULL, 10);
}

/* The sample's addresses stay valid until the next call. */
static struct sample take_chain(char *words)
{
	static struct buffer addresses;
	struct sample sample = { .period = 1, .cpu_mode = PERF_RECORD_MISC_USER };
	u64 context = 0;
	char *word;

	sample.pid = take_number(&words);
	sample.tid = take_number(&words);
	addresses.size = 0;
	while ((word = strsep(&words, " ")) && strlen(word) > 2) {
		const char *frame = word + 2;
		u64 address = *word == 'n' ? kernel_address(frame) : strtoull(frame, NULL, 16);
		u64 wanted = *word == 'u' ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;

		if (!context && wanted == PERF_CONTEXT_KERNEL)
			sample.cpu_mode = PERF_RECORD_MISC_KERNEL;
		sample.ip = sample.ip ?: address;
		if (context != wanted)
			buffer_push(&addresses, wanted);
		context = wanted;
		buffer_push(&addresses, address);
	}
	sample.addresses = addresses.data;
	sample.nr_addresses = buffer_count(&addresses, u64);
	return sample;
}

/* It becomes a sample of the context switch that began the wait, in the raw data too. */
static void add_waiting(char *words)
{
	s64 since = take_number(&words);
	struct sample sample = take_chain(words);
	struct buffer record = {};

	sample.time = since;
	table_for_each(sample.event, &events)
		if (is_context_switch(sample.event))
			break;
	if (!sample.event)
		return;
	if (sample.nr_addresses && encode(&sample, &record))
		live_add_record(record.data);
	else
		take_sample(&sample);
	buffer_free(&record);
}

/* Its place in the timeline tells reader.py which chain a stack is. */
static void add_chain(char *words)
{
	static s64 count;
	struct sample sample = take_chain(words);

	while (is_scanning())
		pump(INT64_MAX);
	recording.last_time = now();
	sample.event = table_first(&events);
	sample.time = count++;
	take_sample(&sample);
}

static void run_command(char *words)
{
	const char *command = strsep(&words, " ");

	if (!strcmp(command, "wait")) {
		add_waiting(words);
	} else if (!strcmp(command, "scan")) {
		scan_process(take_number(&words));
	} else if (!strcmp(command, "chain")) {
		add_chain(words);
	} else if (!strcmp(command, "finish")) {
		finish(take_number(&words));
	} else if (!strcmp(command, "rotate")) {
		s64 start = take_number(&words), length = take_number(&words);

		rotate(start, length, take_number(&words));
	} else {
		die("there is no command '%s'.", command);
	}
}

static void serve_commands(void)
{
	struct buffer input = {};

	for (;;) {
		struct cursor lines;
		ssize_t size;
		char *end;

		if (!pump_and_poll(INT64_MAX, STDIN_FILENO))
			continue;
		size = read(STDIN_FILENO, buffer_reserve(&input, BUFSIZ), BUFSIZ);
		if (size <= 0)
			break;
		input.size += size;
		lines = (struct cursor){ input.data, input.size };
		while ((end = memchr(lines.at, '\n', lines.left))) {
			*end = '\0';
			run_command((char *)take_string(&lines));
		}
		buffer_splice(&input, 0, input.size - lines.left, 0);
	}
	/* Whoever started us is gone, and perf ends too. The raw data is still worth having. */
	drain_perf();
	buffer_free(&input);
}

/* Workers must not inherit it. */
static int take_fd(char **words)
{
	int fd = take_number(words);

	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static void attach_to_perf(char *words)
{
	int data = take_fd(&words), orders = take_fd(&words), answers = take_fd(&words);
	int raw = take_fd(&words);

	live_start(data, orders, answers, raw, words);
}

/* Returns the path of the stored recording, if there is one. */
static const char *parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "stored", required_argument, NULL, 's' },
		/* "DATA ORDERS ANSWERS RAW TARGETS", as in live.c. RAW may be -1. */
		{ "perf", required_argument, NULL, 'p' },
		{ "unwound", required_argument, NULL, 'u' },
		{ "view", required_argument, NULL, 'v' },
		{ "launcher", required_argument, NULL, 'l' },
		{ "timeline", no_argument, NULL, 't' },
		/* Its value is the process ID of perf. */
		{ "continuous", required_argument, NULL, 'c' },
		{}
	};
	const char *stored = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 's':
			stored = optarg;
			break;
		case 'p':
			attach_to_perf(optarg);
			break;
		case 'u':
			read_unwound_chains(take_fd(&optarg));
			break;
		case 'v':
			recording.view = !strcmp(optarg, "off-cpu") ? VIEW_OFF_CPU :
					 !strcmp(optarg, "wall") ? VIEW_WALL : VIEW_SAMPLES;
			break;
		case 'l':
			recording.launcher = atoi(optarg);
			break;
		case 't':
			recording.timeline = true;
			break;
		case 'c':
			recording.continuous = true;
			recording.own_pids[0] = getpid();
			recording.own_pids[1] = getppid();
			recording.own_pids[2] = atoi(optarg);
			break;
		default:
			die("this program is a part of lbr-callstack, which runs it.");
		}
	}
	return stored;
}

int main(int argc, char **argv)
{
	static char worker[PATH_MAX];
	struct rlimit files;
	const char *stored;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Each copy is an open file. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	snprintf(worker, sizeof(worker), "%s/" WORKER, dirname(strdupa(argv[0])));
	jobs_init(worker);
	begin_profile();

	stored = parse_options(argc, argv);
	if (stored) {
		read_stored(stored);
		finish(recording.last_time);
	}
	recording.live = true;
	/* Without perf, the records of a scan still need an event. */
	if (live_ended())
		add_event((struct cursor){}, (struct cursor){});
	if (recording.continuous)
		refresh_kernel_symbols();
	serve_commands();
	return 0;
}
