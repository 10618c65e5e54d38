// SPDX-License-Identifier: GPL-2.0
/* Which tasks the ring follows, and what the others pay for it. */
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "lib/harness.h"

#define LAPSE_SECONDS		10
#define CROWD			10000
#define ROUND_TRIPS		1000
#define INSTRUCTIONS_A_SWITCH	100
#define LATENESS_SECONDS	0.001
/* No counter overflows. */
#define ENDLESS_PERIOD		INT32_MAX

#define SKIP_UNLESS_COUNTING()	\
	SKIP_UNLESS(clock_counts_instructions(), "the clock does not count instructions")

static long tracked(void)
{
	return counter("tracked_tasks");
}

static struct perf_event_attr silent(void)
{
	struct perf_event_attr attr = cycles();

	attr.sample_period = ENDLESS_PERIOD;
	return attr;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

/* In phase 0 its system calls come from generated code. Then it starts a thread and a child. */
static void generates_code(void)
{
	char *code = map_code(0, PAGE_SIZE);
	pthread_t thread;

	/* mov $SYS_getppid, %eax; syscall; ret */
	(void)emit(code, "\xb8\x6e\x00\x00\x00\x0f\x05\xc3");
	while (in_phase(0)) {
		((void (*)(void))code)();
		raise(SIGSTOP);
	}
	if (fork_tied() && !pthread_create(&thread, NULL, sleep_for_ever, NULL))
		raise(SIGSTOP);
	sleep_for_ever(NULL);
}

static void run_to_stop(pid_t pid)
{
	workload_resume(pid);
	workload_wait_for_stop(pid);
}

FIXTURE(tracking) {};

FIXTURE_SETUP(tracking)
{
	SKIP_WITHOUT_RING();
	set_switch(true);
	ASSERT_TRUE(eventually(!tracked()));
}

FIXTURE_TEARDOWN(tracking) {}

TEST_F(tracking, an_event_without_records_tracks_nobody)
{
	pid_t pid = workload_create(stays_down);

	profile_open(silent(), pid);
	profile_open(silent(), ALL_TASKS);
	ASSERT_TRUE(shell("sleep 0.2"));
	EXPECT_EQ(tracked(), 0);

	profile_open(with_lbr(silent()), pid);
	EXPECT_EQ(tracked(), 1);
}

TEST_F(tracking, begins_with_the_first_chain_in_generated_code)
{
	pid_t pid = workload_create(generates_code);

	profile_open(getppid_calls(), pid);
	EXPECT_EQ(tracked(), 0);
	run_to_stop(pid);
	EXPECT_EQ(tracked(), 1);
}

TEST_F(tracking, for_hints_is_inherited_and_lapses)
{
	pid_t pid = workload_create(generates_code);
	double last_chain;

	profile_open(getppid_calls(), pid);
	run_to_stop(pid);
	last_chain = seconds();
	workload_advance();
	run_to_stop(pid);
	EXPECT_EQ(tracked(), 3);

	ASSERT_TRUE(eventually(!tracked()));
	EXPECT_TRUE(seconds() - last_chain < LAPSE_SECONDS);
}

/* The lab counts them; see lab.rst. */
static unsigned int lbr_register_accesses(void)
{
	static const unsigned int ranges[][2] = {
		{ 0x1c8, 0x1c9 }, { 0x1d9, 0x1d9 }, { 0x680, 0x6df }, { 0xdc0, 0xddf },
		{ 0x1200, 0x161f }, { UINT32_MAX, UINT32_MAX },
	};
	unsigned int total = 0;

	for (int i = 0; i < ARRAY_SIZE(ranges); i++) {
		unsigned int reads = 0x4c425200, writes, first = ranges[i][0], last = ranges[i][1];

		__asm__ volatile("cpuid" : "+a" (reads), "=b" (writes), "+c" (first), "+d" (last));
		total += reads + writes;
	}
	return total;
}

struct cost {
	double instructions;
	unsigned int accesses;
};

static int ping[2], pong[2];

static void start_echoing(void)
{
	char byte;

	if (pipe(ping) || pipe(pong))
		die("cannot make pipes");
	if (fork_tied())
		return;
	while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
		;
	_exit(1);
}

/* Of one switch to or from that child. The cheapest of several tries had no tick. */
static struct cost switch_cost(void)
{
	struct cost cost = { .instructions = 1e9, .accesses = -lbr_register_accesses() };
	char byte = 0;

	for (int try = 0; try < ROUND_TRIPS / 10; try++) {
		double start = seconds();

		for (int trip = 0; trip < 10; trip++)
			if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
				die("cannot use the pipes");
		cost.instructions = MIN(cost.instructions, (seconds() - start) * 1e9 / 20);
	}
	cost.accesses += lbr_register_accesses();
	return cost;
}

static void become_real_time(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	if (sched_setscheduler(0, SCHED_FIFO, &lowest))
		die("cannot become a real-time task");
}

TEST_F(tracking, costs_other_tasks_no_register_access)
{
	struct cost off, on;

	SKIP_UNLESS_COUNTING();
	become_real_time();
	start_echoing();
	profile_open(silent(), ALL_TASKS);
	on = switch_cost();
	set_switch(false);
	off = switch_cost();
	set_switch(true);
	printf("# %.0f instructions a switch, %.0f with the module\n", off.instructions,
	       on.instructions);
	EXPECT_EQ(on.accesses, 0);
	EXPECT_TRUE(on.instructions - off.instructions <= INSTRUCTIONS_A_SWITCH);

	profile_open(with_lbr(silent()), 0);
	EXPECT_GT(switch_cost().accesses, ROUND_TRIPS);
}

TEST_F(tracking, of_a_crowd_holds_no_cpu)
{
	const struct timespec nap = { .tv_nsec = 200000 };
	double late = 0, deadline;
	pthread_attr_t small;
	pthread_t thread;

	SKIP_UNLESS_COUNTING();
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
	pthread_attr_setguardsize(&small, 0);
	for (int i = 0; i < CROWD; i++)
		ASSERT_EQ(pthread_create(&thread, &small, sleep_for_ever, NULL), 0);
	usleep(100000);

	become_real_time();
	profile_open(with_lbr(silent()), ALL_TASKS);
	for (deadline = seconds() + PATIENCE_SECONDS; tracked() <= CROWD;) {
		double start = seconds();

		ASSERT_TRUE(start < deadline);
		nanosleep(&nap, NULL);
		late = MAX(late, seconds() - start - nap.tv_nsec / 1e9);
	}
	printf("# a real-time task was at most %.3f ms late\n", late * 1e3);
	EXPECT_TRUE(late < LATENESS_SECONDS);
}

FIXTURE(no_ring) {};

FIXTURE_SETUP(no_ring)
{
	SKIP_UNLESS_COUNTING();
	SKIP_UNLESS(!is_built_in(), "lbr_callstack is not a module");
	if (has_ring())
		ASSERT_TRUE(eventually(!unload_module()) &&
			    shell("modprobe lbr_callstack lbr=off"));
}

FIXTURE_TEARDOWN(no_ring)
{
	if (has_ring() && !counter("ring_depth") && !unload_module())
		shell("modprobe lbr_callstack");
}

static void do_nothing(int signal)
{
}

static void takes_a_signal_and_works(void)
{
	signal(SIGUSR1, do_nothing);
	raise(SIGUSR1);
	goes_up_and_down();
}

/* Generated code, signals, forks and two seconds in which a sweep or a poll would come. */
TEST_F(no_ring, no_register_is_touched)
{
	unsigned int accesses = lbr_register_accesses();
	pid_t pid = workload_create(generates_code);

	set_switch(true);
	profile_open(getppid_calls(), ALL_TASKS);
	run_to_stop(pid);
	workload_advance();
	run_to_stop(pid);
	sleep(2);
	EXPECT_EQ(tracked(), 0);
	/* The next workload runs for as long as it is phase 0. */
	*workload_phase = 0;
	pid = workload_create(takes_a_signal_and_works);
	EXPECT_TRUE(chains_are_exact(profile_run(cpu_clock(), pid), 1));
	set_switch(false);
	EXPECT_EQ(lbr_register_accesses(), accesses);
}

/* A chain from inside a restore finds the ring stopped, and asks for another restore. */
TEST_F(tracking, a_probe_in_the_restore_does_not_feed_itself)
{
	pid_t pid = workload_create(takes_a_signal_and_works);
	struct profile *restores = profile_open(kprobe_at("lbr_cs_ring_restore"), ALL_TASKS);
	struct profile *profile = profile_run(with_lbr(cycles()), pid);

	EXPECT_TRUE(ring_recovers(profile));
	read_samples(restores, 1);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
