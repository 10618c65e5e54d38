// SPDX-License-Identifier: GPL-2.0
/* How late a real-time task wakes, on one CPU under --icount: 1 ms is a million instructions. */
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>

#include "harness.h"

#include "hostile.h"

#define MAX_LATENESS_MS		1.0
/* Short, so that a wake-up falls near the start of every long stretch. */
#define NAP_NANOSECONDS		100000
#define WATCH_SECONDS		0.04
#define MANY_EVENTS		20
#define COUNTERS		4
#define CROWD			10000

static void become_real_time(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }))
		die("cannot become a real-time task");
}

static double worst_ms;

static void nap(void)
{
	double start = seconds();

	nanosleep(&(struct timespec){ .tv_nsec = NAP_NANOSECONDS }, NULL);
	worst_ms = MAX(worst_ms, (seconds() - start) * 1e3 - NAP_NANOSECONDS / 1e6);
}

static void watch_for(double duration)
{
	for (double end = seconds() + duration; seconds() < end;)
		nap();
}

static bool was_on_time(void)
{
	printf("# at most %.3f ms late\n", worst_ms);
	return worst_ms <= MAX_LATENESS_MS;
}

#define SKIP_WITHOUT_ICOUNT()	SKIP_UNLESS(clock_counts_instructions(), "needs --icount --smp 1")

FIXTURE(beside) {};
FIXTURE_VARIANT(beside) { void (*program)(void); };

FIXTURE_VARIANT_ADD(beside, costly_frames) { costly_frames };
FIXTURE_VARIANT_ADD(beside, scattered_code) { scattered_code };
FIXTURE_VARIANT_ADD(beside, absent_code) { absent_code };
FIXTURE_VARIANT_ADD(beside, long_table_rows) { long_table_rows };
FIXTURE_VARIANT_ADD(beside, long_expressions) { long_expressions };

FIXTURE_SETUP(beside)
{
	SKIP_WITHOUT_ICOUNT();
	/* The worker reads the program's tables anew, and must not hold the CPU either. */
	set_switch(false);
	set_switch(true);
}

FIXTURE_TEARDOWN(beside) {}

/* The events have no buffers, since no reader would get a turn. */
static bool is_on_time_under(struct perf_event_attr attr, unsigned int nr, void (*program)(void))
{
	long chains = chains_taken();
	pid_t pid = hostile_create(program);

	workload_resume(pid);
	if (!eventually(*hostile_peak))
		die("the program did not start");

	attr.inherit = 0;
	for (unsigned int i = 0; i < nr; i++) {
		if (open_unbuffered(attr, pid) < 0)
			die("cannot open an event");
	}
	become_real_time();
	watch_for(WATCH_SECONDS);
	workload_kill(pid);
	return was_on_time() && chains_taken() > chains + nr;
}

TEST_F(beside, timers)
{
	EXPECT_TRUE(is_on_time_under(cpu_clock(), MANY_EVENTS, variant->program));
}

/* Each is due again long before its chain is done. */
TEST_F(beside, dense_timers)
{
	EXPECT_TRUE(is_on_time_under(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 200003),
				     COUNTERS, variant->program));
}

TEST_F(beside, context_switches)
{
	EXPECT_TRUE(is_on_time_under(tracepoint("sched/sched_switch"), MANY_EVENTS,
				     variant->program));
}

TEST_F(beside, nmis)
{
	struct perf_event_attr attr = with_any_lbr(in_user_mode(cycles()));

	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	EXPECT_TRUE(is_on_time_under(attr, COUNTERS, variant->program));
}

SWITCH_FIXTURE(worker, true)

TEST_F(worker, lists_30000_mappings)
{
	SKIP_WITHOUT_ICOUNT();
	EXPECT_TRUE(is_on_time_under(cpu_clock(), 1, many_mappings));
}

static void is_a_crowd(void)
{
	start_sleeping_tasks(CROWD);
	/* Each has had its first turn by then. */
	sleep(1);
	workload_advance();
	pause();
}

static void opens_and_closes_events(void)
{
	struct perf_event_attr attr = cycles();

	attr.sample_period *= 100;
	for (int lbr = 0; lbr <= has_ring(); lbr++) {
		struct profile *profile = profile_open(lbr ? with_lbr(attr) : attr, ALL_TASKS);

		if (lbr && !eventually(counter("tracked_tasks") > CROWD))
			die("the crowd is not tracked");
		usleep(100000);
		profile_close(profile);
	}
	if (!eventually(counter("tracked_tasks") < CROWD / 2))
		die("the crowd stays tracked");
	workload_advance();
}

SWITCH_FIXTURE(crowd, true)

TEST_F(crowd, cpu_wide_event_among_10000_threads)
{
	pid_t crowd, profiler;

	SKIP_WITHOUT_ICOUNT();
	crowd = workload_create(is_a_crowd);
	workload_resume(crowd);
	if (!eventually(!in_phase(0)))
		die("the crowd did not start");
	profiler = workload_create(opens_and_closes_events);
	become_real_time();
	workload_resume(profiler);
	while (!waitpid(profiler, NULL, WNOHANG))
		nap();
	EXPECT_TRUE(in_phase(2));
	EXPECT_TRUE(was_on_time());
	workload_kill(crowd);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	/* khugepaged would hold the CPU for 2 ms for each huge page of the crowd's stacks. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	return test_harness_run(argc, argv);
}
