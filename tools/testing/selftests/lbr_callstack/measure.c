// SPDX-License-Identifier: GPL-2.0
/* What only real hardware can tell: times, accuracy on precise events, and throttling. */
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/judge.h"
#include "lib/workload.h"

#define NR_SETUPS	4
#define REPEATS		5
#define CALL_DEPTH	12
#define ROUND_TRIPS	2000
#define SPIN_ROUNDS	20000000
#define PERF_FREQUENCY	4000
#define ACCURACY_SAMPLES 4000
/* So long that no sample is taken. */
#define NEVER		1000000000000

struct setup {
	const char *name;
	bool on;
	bool lbr;
};

static const struct setup setups[NR_SETUPS] = {
	{ "switch off, -g" },
	{ "switch off, --call-graph lbr", .lbr = true },
	{ "switch on, -g", .on = true },
	{ "switch on, --call-graph lbr", .on = true, .lbr = true },
};

static void trade_bytes(void)
{
	int ping[2], pong[2];
	char byte = 0;

	if (pipe(ping) || pipe(pong))
		die("cannot make pipes");
	if (!fork_tied()) {
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	for (;;) {
		signal_self(SIGSTOP);
		for (int i = 0; i < ROUND_TRIPS; i++) {
			if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
				die("cannot trade a byte");
		}
	}
}

static void spin_in_bursts(void)
{
	for (;;) {
		signal_self(SIGSTOP);
		spin(SPIN_ROUNDS);
	}
}

static void switches(void)
{
	relay(0, CALL_DEPTH, trade_bytes);
}

static void spins(void)
{
	relay(0, CALL_DEPTH, spin_in_bursts);
}

static struct perf_event_attr apply(const struct setup *setup)
{
	/* An adopted event would keep the module at work. */
	if (!eventually(!counter("adopted_events")))
		die("another profiler is running");
	set_switch(setup->on);
	return setup->lbr ? with_lbr(cycles()) : cycles();
}

struct burst {
	double seconds;
	unsigned int samples;
};

/* The fastest of several bursts of @workload, under an event with @period. */
static struct burst time_bursts(const struct setup *setup, void (*workload)(void), uint64_t period)
{
	struct perf_event_attr attr = apply(setup);
	pid_t pid = workload_create(workload);
	struct profile *profile;
	struct burst best = {};

	attr.sample_period = period;
	attr.wakeup_events = 0;
	profile = profile_run(attr, pid);
	workload_wait_for_stop(pid);

	for (int i = 0; i < REPEATS; i++) {
		double start, taken;

		profile_forget(profile);
		start = seconds();
		workload_resume(pid);
		workload_wait_for_stop(pid);
		taken = seconds() - start;
		profile_read(profile);
		if (!i || taken < best.seconds)
			best = (struct burst){ taken, profile->nr_samples };
	}
	profile_close(profile);
	workload_kill(pid);
	return best;
}

static void report_times(void)
{
	const struct setup *setup;

	printf("Time, best of %d, %d calls below the test's own frames\n", REPEATS, CALL_DEPTH);
	printf("%-32s %16s %16s\n", "", "ns per switch", "ns per sample");
	for (setup = setups; setup < setups + NR_SETUPS; setup++) {
		struct burst trading, idle, sampled;

		if (setup->lbr && !has_ring())
			continue;
		trading = time_bursts(setup, switches, NEVER);
		idle = time_bursts(setup, spins, NEVER);
		/* Few enough samples for the buffer. */
		sampled = time_bursts(setup, spins, SPIN_ROUNDS / 100 + 3);
		printf("%-32s %16.0f %16.0f\n", setup->name,
		       trading.seconds * 1e9 / (2 * ROUND_TRIPS),
		       (sampled.seconds - idle.seconds) * 1e9 / sampled.samples);
	}
}

static void report_accuracy(const struct setup *setup)
{
	struct profile profile = { .attr = apply(setup) };
	pid_t pid = workload_create(makes_short_calls);
	struct tally tally;

	profile.attr.precise_ip = 2;
	profile.attr.freq = 1;
	profile.attr.sample_freq = MIN(PERF_FREQUENCY, read_number(MAX_SAMPLE_RATE));
	errno = profile_try_open(&profile, pid);
	if (errno) {
		printf("%-32s cannot be opened: %m\n", setup->name);
	} else {
		workload_resume(pid);
		tally = collect(&profile, SHORT_CALLS_PLACES, ACCURACY_SAMPLES);
		printf("%-32s %8u %8u %8u %10u\n", setup->name, tally.verdicts[EXACT],
		       tally.verdicts[CUT], tally.verdicts[WRONG], profile.throttles);
		profile_close(&profile);
	}
	workload_kill(pid);
}

int main(void)
{
	const struct setup *setup;
	long rate;

	prepare_machine();
	pin(0, test_cpus[1]);
	rate = read_number(MAX_SAMPLE_RATE);

	printf("Chains on cycles:pp at up to %d Hz, in short functions\n", PERF_FREQUENCY);
	printf("%-32s %8s %8s %8s %10s\n", "", "exact", "cut", "false", "throttles");
	for (setup = setups; setup < setups + NR_SETUPS; setup++) {
		if (setup->on && (!setup->lbr || has_ring()))
			report_accuracy(setup);
	}
	printf("\n");
	report_times();

	printf("\nperf_event_max_sample_rate: %ld before, %ld after\n", rate,
	       read_number(MAX_SAMPLE_RATE));
	printf("perf_cpu_time_max_percent: %ld\n", read_number(THROTTLE_LIMIT));
	return 0;
}
