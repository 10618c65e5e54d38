// SPDX-License-Identifier: GPL-2.0
/* Hostile programs get no kernel address, and cost no more than security.rst says. */
#include <pthread.h>

#include "lib/harness.h"
#include "lib/hostile.h"
#include "lib/leaks.h"

#define SAMPLES			300
#define MAX_INSTRUCTIONS	1500000

#define CACHE_KIB		1024
#define KIB_PER_CPU		128
#define BYTES_PER_TASK		640
/* ftrace's trampolines, the table, the workqueue and the like. */
#define OTHER_KIB		512
/* Less than half of what the smaller crowd would leave behind. */
#define NOISE_KIB		512
#define TABLE_KIB		256
#define SLEEPING_THREADS	1000

RING_FIXTURE(crowd, true)

FIXTURE(hostile) { pid_t pid; };
FIXTURE_VARIANT(hostile) { void (*program)(void); };

FIXTURE_VARIANT_ADD(hostile, random_stack) { random_stack };
FIXTURE_VARIANT_ADD(hostile, cyclic_frame_pointers) { cyclic_frame_pointers };
FIXTURE_VARIANT_ADD(hostile, cyclic_signal_frames) { cyclic_signal_frames };
FIXTURE_VARIANT_ADD(hostile, unmapped_stack) { unmapped_stack };
FIXTURE_VARIANT_ADD(hostile, stack_in_kernel_text) { stack_in_kernel_text };
FIXTURE_VARIANT_ADD(hostile, stack_in_entry_area) { stack_in_entry_area };
FIXTURE_VARIANT_ADD(hostile, non_canonical_stack) { non_canonical_stack };
FIXTURE_VARIANT_ADD(hostile, signal_frame_into_kernel) { signal_frame_into_kernel };
FIXTURE_VARIANT_ADD(hostile, stack_in_device_memory) { stack_in_device_memory };
FIXTURE_VARIANT_ADD(hostile, changing_code) { changing_code };
FIXTURE_VARIANT_ADD(hostile, vanishing_code) { vanishing_code };
FIXTURE_VARIANT_ADD(hostile, endless_branches) { endless_branches };
FIXTURE_VARIANT_ADD(hostile, costly_frames) { costly_frames };
FIXTURE_VARIANT_ADD(hostile, many_call_sites) { many_call_sites };

static void (*program)(void);

/* The meter counts this thread's instructions, those in the kernel included. */
static void run_metered(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
	};

	hostile_meter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (hostile_meter < 0)
		die("cannot count instructions");
	program();
}

FIXTURE_SETUP(hostile)
{
	set_switch(true);
	program = variant->program;
	hostile_peak = share(sizeof(*hostile_peak));
	self->pid = workload_create(run_metered);
}

FIXTURE_TEARDOWN(hostile)
{
	workload_kill(self->pid);
}

/* A timer can land in the measured call, so the guest needs --icount. */
TEST_F(hostile, work_is_bounded)
{
	struct profile *profile = profile_run(getppid_calls(), self->pid);

	read_samples(profile, SAMPLES);
	printf("# at most %lu instructions\n", *hostile_peak);
	EXPECT_GT(*hostile_peak, 0);
	EXPECT_LE(*hostile_peak, MAX_INSTRUCTIONS);
	EXPECT_FALSE(shows(profile, is_kernel_address));
}

TEST_F(hostile, nmis_are_harmless)
{
	struct profile *profile = profile_run(with_any_lbr(cycles()), self->pid);
	long cut = counter("chains_cut");

	read_samples(profile, SAMPLES);
	EXPECT_TRUE(eventually(counter("chains_cut") > cut + SAMPLES / 10));
	profile_read(profile);
	EXPECT_FALSE(shows(profile, is_kernel_address));
}

SWITCH_FIXTURE(memory, false)

TEST_F(memory, of_the_switch_and_a_full_cache)
{
	long limit = CACHE_KIB + KIB_PER_CPU * sysconf(_SC_NPROCESSORS_CONF) + OTHER_KIB;
	pid_t pid = workload_create(many_call_sites);
	struct profile *profile = profile_run(getppid_calls(), pid);
	long kib;

	read_samples(profile, 1);
	kill(pid, SIGSTOP);
	kib = -kernel_kib();

	set_switch(true);
	workload_resume(pid);
	profile_forget(profile);
	read_samples(profile, 2 * SAMPLES);
	kill(pid, SIGSTOP);
	kib += kernel_kib();
	printf("# %ld KiB\n", kib);
	EXPECT_GE(kib, CACHE_KIB);
	EXPECT_LE(kib, limit);
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

TEST_F(memory, of_tracked_tasks)
{
	struct perf_event_attr silent = with_lbr(cycles());
	pthread_t thread;
	long kib;

	SKIP_WITHOUT_RING();
	silent.sample_period = INT32_MAX;
	set_switch(true);
	for (int i = 0; i < SLEEPING_THREADS; i++)
		ASSERT_EQ(pthread_create(&thread, NULL, sleep_for_ever, NULL), 0);
	profile_open(silent, workload_create(stays_down));
	kib = -kernel_kib();

	profile_open(silent, ALL_TASKS);
	ASSERT_TRUE(eventually(counter("tracked_tasks") > SLEEPING_THREADS));
	kib += kernel_kib();
	printf("# %ld KiB for %ld tasks\n", kib, counter("tracked_tasks"));
	EXPECT_LE(kib, counter("tracked_tasks") * BYTES_PER_TASK / 1024 + TABLE_KIB);
}

static void come_and_go(struct __test_metadata *_metadata, unsigned int nr_tasks)
{
	struct profile *profile = profile_open(with_any_lbr(cycles()), ALL_TASKS);
	long tracked, kib;

	run_short_lived_tasks(100);
	kib = kernel_kib();
	tracked = counter("tracked_tasks");
	ASSERT_GT(tracked, 0);

	run_short_lived_tasks(nr_tasks);
	EXPECT_TRUE(eventually(counter("tracked_tasks") <= tracked));
	EXPECT_LE(kernel_kib(), kib + NOISE_KIB);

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
