// SPDX-License-Identifier: GPL-2.0
/* The module takes no more memory than security.rst says. loader_test.c has the unwind tables'. */
#include "lib/harness.h"
#include "lib/hostile.h"
#include "lib/leaks.h"

#define SAMPLES			200
#define FIXED_KIB		1728
#define KIB_PER_CPU		128
#define BYTES_PER_TASK		640
#define TASK_TABLE_KIB		256
#define SLEEPING_THREADS	1000
/* Less than half of what the smaller crowd would leave behind. */
#define NOISE_KIB		512

static long kib_without_tables(void)
{
	long kib = kernel_kib();

	return kib - counter("table_bytes") / 1024;
}

SWITCH_FIXTURE(memory, false)

/* With few CPUs, the fixed part would hide what each takes. The lab therefore has many. */
TEST_F(memory, of_the_switch_and_a_full_cache)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	pid_t pid = workload_create(many_call_sites);
	struct profile *profile = profile_run(getppid_calls(), pid);
	long kib;

	read_samples(profile, 1);
	kill(pid, SIGSTOP);
	kib = -kib_without_tables();

	set_switch(true);
	workload_resume(pid);
	profile_forget(profile);
	read_samples(profile, SAMPLES);
	kill(pid, SIGSTOP);
	kib += kib_without_tables();
	printf("# %ld KiB on %ld possible CPUs\n", kib, cpus);
	EXPECT_GT(kib, 0);
	EXPECT_LE(kib, FIXED_KIB + KIB_PER_CPU * cpus);
}

TEST_F(memory, of_tracked_tasks)
{
	long kib;

	SKIP_WITHOUT_RING();
	set_switch(true);
	start_sleeping_tasks(SLEEPING_THREADS);
	profile_open(with_lbr(cycles()), workload_create(stays_down));
	kib = -kib_without_tables();

	profile_open(with_lbr(cycles()), ALL_TASKS);
	ASSERT_TRUE(eventually(counter("tracked_tasks") > SLEEPING_THREADS));
	kib += kib_without_tables();
	printf("# %ld KiB for %ld tasks\n", kib, counter("tracked_tasks"));
	EXPECT_LE(kib, counter("tracked_tasks") * BYTES_PER_TASK / 1024 + TASK_TABLE_KIB);
}

SWITCH_FIXTURE(crowd, true)

static void come_and_go(struct __test_metadata *_metadata, unsigned int nr_tasks)
{
	struct profile *profile = profile_open(with_any_lbr(cycles()), ALL_TASKS);
	long tracked, kib;

	run_short_lived_tasks(100);
	kib = kib_without_tables();
	tracked = counter("tracked_tasks");
	ASSERT_EQ(tracked > 0, has_ring());

	run_short_lived_tasks(nr_tasks);
	EXPECT_TRUE(eventually(counter("tracked_tasks") <= tracked));
	EXPECT_LE(kib_without_tables(), kib + NOISE_KIB);

	workload_start(goes_up_and_down, 1);
	profile_forget(profile);
	EXPECT_TRUE(ring_recovers(profile));
}

TEST_F(crowd, of_2000_tasks)
{
	come_and_go(_metadata, 2000);
}

TEST_F_TIMEOUT(crowd, of_100000_tasks, 30 * PATIENCE_SECONDS)
{
	come_and_go(_metadata, 100000);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
