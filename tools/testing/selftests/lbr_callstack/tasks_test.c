// SPDX-License-Identifier: GPL-2.0
/* Each task keeps its own stack, whatever the scheduler does and however it is selected. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "lib/harness.h"

#define CGROUP	"/sys/fs/cgroup/lbr_callstack_test"

static int ping[2], pong[2];

static FRAME void ping_leaf(void)
{
	char byte = 0;

	NOTE_CHAIN();
	while (in_phase(0)) {
		inline_syscall(SYS_write, ping[1], (long)&byte, 1);
		inline_syscall(SYS_read, pong[0], (long)&byte, 1);
		spin(5000);
	}
}

static FRAME void pong_leaf(void)
{
	char byte = 0;

	NOTE_CHAIN();
	while (in_phase(0)) {
		inline_syscall(SYS_read, ping[0], (long)&byte, 1);
		inline_syscall(SYS_write, pong[1], (long)&byte, 1);
		spin(5000);
	}
}

static void *answer(void *unused)
{
	relay(40, 2, pong_leaf);
	return NULL;
}

static void make_pipes(void)
{
	if (pipe(ping) || pipe(pong))
		die("cannot make pipes");
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, NULL);
	if (errno)
		die("cannot start a thread");
}

static void two_processes_block(void)
{
	make_pipes();
	if (fork_tied())
		relay(32, 5, ping_leaf);
	else
		answer(NULL);
}

static void two_threads_block(void)
{
	make_pipes();
	start_thread(answer);
	relay(32, 5, ping_leaf);
}

static inline __attribute__((always_inline)) void hop_between_cpus(void)
{
	cpu_set_t sets[NR_TEST_CPUS] = {};

	for (int i = 0; i < NR_TEST_CPUS; i++)
		CPU_SET(test_cpus[i], &sets[i]);
	for (int i = 0; in_phase(0); i = (i + 1) % NR_TEST_CPUS) {
		inline_syscall(SYS_sched_setaffinity, 0, sizeof(*sets), (long)&sets[i]);
		spin(100000);
	}
}

static FRAME void first_hopping_leaf(void)
{
	NOTE_CHAIN();
	hop_between_cpus();
}

static FRAME void second_hopping_leaf(void)
{
	NOTE_CHAIN();
	hop_between_cpus();
}

static void *hop_too(void *unused)
{
	relay(40, 3, second_hopping_leaf);
	return NULL;
}

static void two_threads_migrate(void)
{
	start_thread(hop_too);
	relay(32, 5, first_hopping_leaf);
}

static FRAME void fork_here(void)
{
	if (fork_tied())
		pause();
	relay(40, 2, busy_leaf);
	NO_TAIL_CALL();
}

/* Only the parent ever ran the outer relays. */
static void child_works(void)
{
	relay(32, 3, fork_here);
}

/* From the variant. Each test has a process of its own. */
static struct perf_event_attr attr;
static bool all_tasks;

FIXTURE(scheduling) {};

FIXTURE_VARIANT(scheduling) {
	bool lbr;
	bool all_tasks;
};

FIXTURE_VARIANT_ADD(scheduling, g) { .lbr = false };
FIXTURE_VARIANT_ADD(scheduling, lbr) { .lbr = true };
FIXTURE_VARIANT_ADD(scheduling, g_all) { .lbr = false, .all_tasks = true };
FIXTURE_VARIANT_ADD(scheduling, lbr_all) { .lbr = true, .all_tasks = true };

FIXTURE_SETUP(scheduling)
{
	if (variant->lbr)
		SKIP_WITHOUT_RING();
	set_switch(true);
	attr = variant->lbr ? with_lbr(cycles()) : cycles();
	all_tasks = variant->all_tasks;
}

FIXTURE_TEARDOWN(scheduling) {}

static struct profile *run(pid_t pid)
{
	struct profile *profile = profile_open(attr, all_tasks ? ALL_TASKS : pid);

	workload_resume(pid);
	return profile;
}

TEST_F(scheduling, one_task)
{
	EXPECT_TRUE(all_is_kept(run(workload_create(stays_down)), 1));
}

TEST_F(scheduling, processes_block_on_one_cpu)
{
	struct profile *profile = run(workload_create(two_processes_block));

	EXPECT_TRUE(all_is_kept(profile, 2));
	EXPECT_GT(tally_of(profile).in_kernel, 0);
}

TEST_F(scheduling, threads_block_on_one_cpu)
{
	EXPECT_TRUE(all_is_kept(run(workload_create(two_threads_block)), 2));
}

TEST_F(scheduling, threads_migrate)
{
	EXPECT_TRUE(all_is_kept(run(workload_create(two_threads_migrate)), 2));
}

TEST_F(scheduling, forked_child)
{
	EXPECT_TRUE(all_is_kept(run(workload_create(child_works)), 1));
}

TEST_F(scheduling, after_exec)
{
	EXPECT_TRUE(chains_are_exact(run(workload_create_program("program_gcc")), 3));
}

/*
 * A 32-bit program's records are the ring as it is. This one forks, and both
 * halves yield to each other. Any call from before the exec would show.
 */
TEST_F(scheduling, raw_ring_of_32_bit_program)
{
	SKIP_UNLESS(exists("/proc/sys/abi/vsyscall32"), "the kernel runs no 32-bit programs");
	/* Within a context switch even the stock kernel gives up, and leaves no marker. */
	attr = in_user_mode(attr);
	EXPECT_TRUE(chains_are_exact(run(workload_create_program("program_32")), 2));
}

CALL_GRAPH_FIXTURE(selection)

TEST_F(selection, running_task)
{
	EXPECT_TRUE(chains_are_exact(profile_open(self->attr, workload_start(stays_down, 1)), 1));
}

TEST_F(selection, running_task_gains_a_ring)
{
	struct profile *profile = profile_open(self->attr, workload_start(goes_up_and_down, 1));

	EXPECT_TRUE(variant->lbr ? ring_recovers(profile) : chains_are_exact(profile, 1));
}

static FRAME void sleeping_leaf(void)
{
	NOTE_CHAIN();
	signal_self(SIGSTOP);
	while (in_phase(0))
		spin(10000);
}

static void falls_asleep(void)
{
	relay(32, 40, sleeping_leaf);
}

TEST_F(selection, task_that_was_asleep)
{
	pid_t pid = workload_run_to_stop(falls_asleep);

	EXPECT_TRUE(chains_are_exact(profile_run(self->attr, pid), 1));
}

/* Calls that are made while nothing tracks a task must not leave it a stale stack. */
TEST_F(selection, task_beside_an_untracked_one)
{
	workload_start(takes_naps, 1);
	workload_start(goes_up_and_down, 1);
	EXPECT_TRUE(all_is_kept(profile_run(self->attr, workload_create(makes_system_calls)), 1));
}

TEST_F(selection, cgroup)
{
	struct profile profile = { .attr = self->attr, .flags = PERF_FLAG_PID_CGROUP };
	pid_t pid;

	SKIP_UNLESS(exists("/sys/fs/cgroup/cgroup.procs"), "cgroup2 is not mounted");
	ASSERT_TRUE(!mkdir(CGROUP, 0755) || errno == EEXIST);
	workload_start(takes_naps, 1);
	pid = workload_create(makes_system_calls);
	EXPECT_EQ(write_number(CGROUP "/cgroup.procs", pid), 0);
	ASSERT_EQ(profile_try_open(&profile, open(CGROUP, O_RDONLY)), 0);
	workload_resume(pid);
	EXPECT_TRUE(all_is_kept(&profile, 1));

	workload_kill(pid);
	EXPECT_TRUE(eventually(!rmdir(CGROUP)));
}

TEST_F(selection, group)
{
	pid_t pid = workload_create(stays_down);
	struct profile *leader = profile_open(self->attr, pid);
	struct profile member = { .attr = self->attr, .leader = leader };

	member.attr.config = has_pmu() ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_SW_TASK_CLOCK;
	ASSERT_EQ(profile_try_open(&member, pid), 0);
	workload_resume(pid);
	EXPECT_TRUE(all_is_kept(leader, 1));
	EXPECT_TRUE(all_is_kept(&member, 1));
}

TEST_F(selection, second_profiler_leaves)
{
	pid_t pid = workload_create(makes_system_calls);
	struct profile *first = profile_run(self->attr, pid);
	struct profile *second = profile_open(self->attr, ALL_TASKS);
	struct profile *third = profile_open(self->attr, pid);

	EXPECT_TRUE(all_is_kept(second, 1));
	profile_close(second);
	profile_close(third);
	profile_forget(first);
	EXPECT_TRUE(all_is_kept(first, 1));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
