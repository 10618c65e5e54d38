// SPDX-License-Identifier: GPL-2.0
/* Whatever clears a CPU's ring must leave chains true, and the ring working. */
#include <limits.h>

#include "lib/harness.h"

#define WAKE_ALARM	"/sys/class/rtc/rtc0/wakealarm"

static int set_online(int cpu, bool online)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return write_number(path, online);
}

SWITCH_FIXTURE(power, true)

/* The workload has its CPU to itself, which therefore sleeps as deeply as it can. */
TEST_F(power, idle)
{
	pid_t pid = workload_create(takes_naps);

	pin(0, test_cpus[1]);
	EXPECT_TRUE(ring_is_kept(profile_run(with_any_lbr(cycles()), pid), 1));
}

TEST_F(power, hotplug)
{
	pid_t pid = workload_create(makes_system_calls);
	struct profile *profile = profile_run(with_any_lbr(cycles()), pid);

	pin(pid, test_cpus[1]);
	ASSERT_TRUE(ring_is_kept(profile, 1));

	ASSERT_EQ(set_online(test_cpus[1], false), 0);
	ASSERT_EQ(set_online(test_cpus[1], true), 0);
	EXPECT_TRUE(chains_are_true(profile, 1));
	pin(pid, test_cpus[1]);
	profile_forget(profile);
	EXPECT_TRUE(ring_is_kept(profile, 1));
}

TEST_F(power, cpu_that_was_offline_at_the_switch)
{
	pid_t pid = workload_create(stays_down);

	set_switch(false);
	ASSERT_EQ(set_online(test_cpus[1], false), 0);
	EXPECT_EQ(write_number(switch_path(), 1), 0);
	ASSERT_EQ(set_online(test_cpus[1], true), 0);
	pin(pid, test_cpus[1]);
	EXPECT_TRUE(ring_is_kept(profile_run(with_any_lbr(cycles()), pid), 1));
}

/* The module lets go of the ring meanwhile, so a task that runs on loses its calls. */
TEST_F(power, suspend)
{
	struct profile *profile;
	pid_t pid;

	SKIP_UNLESS(getenv("LBR_CALLSTACK_SUSPEND"), "suspending needs LBR_CALLSTACK_SUSPEND=1");
	pid = workload_create(goes_up_and_down);
	profile = profile_run(with_any_lbr(cycles()), pid);
	ASSERT_TRUE(ring_is_kept(profile, 1));

	ASSERT_EQ(write_text("/sys/power/mem_sleep", "deep"), 0);
	ASSERT_EQ(write_text(WAKE_ALARM, "0"), 0);
	ASSERT_EQ(write_text(WAKE_ALARM, "+8"), 0);
	ASSERT_EQ(write_text("/sys/power/state", "mem"), 0);
	EXPECT_TRUE(chains_are_true(profile, 1));

	/* The boot CPU resumes without going through hotplug. */
	for (int i = 0; i < NR_TEST_CPUS; i++) {
		pin(pid, test_cpus[i]);
		profile_forget(profile);
		EXPECT_TRUE(ring_recovers(profile))
			TH_LOG("on CPU %d", test_cpus[i]);
	}
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
