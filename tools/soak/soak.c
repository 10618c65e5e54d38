// SPDX-License-Identifier: GPL-2.0
/*
 * Run all activities at once for a given number of seconds. That time is split
 * into laps, and after each the machine comes to rest and its memory is measured.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "kselftest.h"

#include "activities.h"
#include "leaks.h"
#include "memory.h"
#include "watch.h"
#include "workload.h"

#define MIN_LAPS		2
#define LAP_SECONDS		900
#define REPORT_SECONDS		60
/* However short the lap, an activity gets this many chances to win its race. */
#define LATE_TRIES		20
#define MAX_ACTIVITIES		24
#define NR_OTHER_RESULTS	5
/* The first lap fills the kernel's own pools. This much may come and go later. */
#define MEMORY_SLACK_KIB	512

struct progress {
	unsigned int rounds;
	unsigned long done;
	unsigned int idle_laps;
};

static struct progress *progress;
static unsigned int nr_activities;

/* Under --icount the guest's other clocks count instructions. */
static long real_seconds(void)
{
	return read_number("/sys/class/rtc/rtc0/since_epoch");
}

static void reseed(void)
{
	srandom(getpid());
	srand48(getpid());
}

/* A round's process takes its events and its samples with it. */
static void run_round(const struct activity *activity, struct progress *its)
{
	pid_t pid = fork_tied();

	if (!pid) {
		reseed();
		its->done += activity->round(its->rounds++);
		_exit(0);
	}
	if (!succeeds(pid))
		die("a round failed: %s", activity->name);
}

static void repeat(const struct activity *activity, struct progress *its, long deadline)
{
	unsigned long done_before = its->done;
	int late_tries = LATE_TRIES;

	reseed();
	while (real_seconds() < deadline || (its->done == done_before && late_tries--)) {
		double start = seconds(), wake;

		run_round(activity, its);
		wake = seconds() + drand48() * activity->rest * (seconds() - start);
		do {
			rest(fmin(fmax(wake - seconds(), 0.1), 2));
		} while (seconds() < wake && real_seconds() < deadline);
	}
	its->idle_laps += its->done == done_before;
}

static void report(long left)
{
	printf("# %ld s left in this lap; chains: %lu exact, %lu cut, %lu wrong; progress:", left,
	       verdicts->chains[EXACT], verdicts->chains[CUT], verdicts->chains[WRONG]);
	for (unsigned int i = 0; i < nr_activities; i++)
		printf(" %lu", progress[i].done);
	printf("\n");
}

static void run_lap(long duration)
{
	long deadline = real_seconds() + duration, next_report = duration - REPORT_SECONDS;
	pid_t pids[MAX_ACTIVITIES];

	for (unsigned int i = 0; i < nr_activities; i++) {
		pids[i] = fork_tied();
		if (!pids[i]) {
			repeat(&activities[i], &progress[i], deadline);
			_exit(0);
		}
	}
	for (; next_report > 0; next_report -= REPORT_SECONDS) {
		while (deadline - real_seconds() > next_report)
			sleep(1);
		report(next_report);
	}
	for (unsigned int i = 0; i < nr_activities; i++) {
		if (!succeeds(pids[i]))
			ksft_exit_fail_msg("%s: failed\n", activities[i].name);
	}
}

static bool module_is_at_rest(void)
{
	return !counter("tracked_tasks") && !counter("adopted_events") &&
	       !counter("ring_busy_cpus");
}

static bool known_workloads_are_alive(void)
{
	for (int i = 0; i < NR_KNOWN; i++) {
		if (waitpid(known_workloads[i], NULL, WNOHANG))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	long duration = argc == 2 ? atol(argv[1]) : 0, first_kib = 0, kib = 0;
	long laps = duration / LAP_SECONDS > MIN_LAPS ? duration / LAP_SECONDS : MIN_LAPS;
	bool came_to_rest = true;

	if (duration <= 0)
		ksft_exit_fail_msg("usage: soak SECONDS\n");
	prepare_machine();
	while (activities[nr_activities].name)
		nr_activities++;
	ksft_print_header();
	ksft_set_plan(nr_activities + NR_OTHER_RESULTS);

	progress = share(nr_activities * sizeof(*progress));
	kmemleak_stop_scanning();
	set_switch(true);
	watch_init();
	for (long lap = 1; lap <= laps; lap++) {
		run_lap((duration + laps - 1) / laps);
		came_to_rest &= eventually(module_is_at_rest());
		kib = kernel_kib();
		first_kib = first_kib ?: kib;
		ksft_print_msg("after lap %ld of %ld the kernel holds %ld KiB\n", lap, laps, kib);
	}

	for (unsigned int i = 0; i < nr_activities; i++)
		ksft_test_result(!progress[i].idle_laps, "progress in each lap: %lu %s\n",
				 progress[i].done, activities[i].name);
	ksft_test_result(!verdicts->chains[WRONG], "no false chain: %lu wrong\n",
			 verdicts->chains[WRONG]);
	ksft_test_result(verdicts->chains[EXACT] > verdicts->chains[CUT] &&
			 known_workloads_are_alive(),
			 "most chains are whole: %lu exact, %lu cut, %lu with the switch off\n",
			 verdicts->chains[EXACT], verdicts->chains[CUT], verdicts->stock);
	ksft_test_result(came_to_rest, "no task, event or ring is held after a lap\n");
	ksft_test_result(kib <= first_kib + MEMORY_SLACK_KIB,
			 "no growth in memory: %+ld KiB since the first lap\n", kib - first_kib);
	ksft_test_result(kmemleak_is_silent(), "kmemleak reports nothing\n");
	ksft_finished();
}
