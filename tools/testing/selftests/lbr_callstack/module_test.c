// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. */
#include "lib/harness.h"

FIXTURE(loading) {};

FIXTURE_SETUP(loading)
{
	set_switch(false);
}

FIXTURE_TEARDOWN(loading)
{
	if (!exists(switch_path()))
		EXPECT_TRUE(shell("modprobe lbr_callstack"));
}

TEST_F(loading, switch_starts_as_the_parameter_says)
{
	SKIP_UNLESS(!is_built_in(), "lbr_callstack is built in");
	ASSERT_TRUE(eventually(!unload_module()));
	EXPECT_FALSE(exists(switch_path()));
	EXPECT_FALSE(exists("/sys/kernel/lbr_callstack"));

	ASSERT_TRUE(shell("modprobe -C /dev/null lbr_callstack"));
	EXPECT_EQ(read_number(switch_path()), 0);
	ASSERT_EQ(unload_module(), 0);

	ASSERT_TRUE(shell("modprobe lbr_callstack enable=1"));
	EXPECT_EQ(read_number(switch_path()), 1);
	EXPECT_TRUE(all_is_kept(profile_run(with_any_lbr(cycles()), workload_create(stays_down)),
				1));
}

TEST_F(loading, unloads_and_loads_under_sampling)
{
	struct profile *profile;

	SKIP_UNLESS(!is_built_in(), "lbr_callstack is built in");
	set_switch(true);
	workload_start(makes_system_calls, 1);
	profile = profile_open(cycles(), ALL_TASKS);
	ASSERT_TRUE(chains_are_exact(profile, 1));

	ASSERT_TRUE(eventually(!unload_module()));
	profile_forget(profile);
	EXPECT_TRUE(chains_are_stock(profile));

	ASSERT_TRUE(shell("modprobe lbr_callstack enable=1"));
	profile_forget(profile);
	EXPECT_TRUE(chains_are_exact(profile, 1));
}

/* Whether the ring has had the relays' calls in a new sample. No sample is kept. */
static bool ring_has_filled(struct profile *profile)
{
	bool filled = collect(profile, 1, 1).ring_kept;

	profile_forget(profile);
	return filled;
}

TEST_F(loading, adopted_event_prevents_unloading)
{
	struct profile *profile;
	pid_t pid;

	SKIP_WITHOUT_RING();
	SKIP_UNLESS(!is_built_in(), "lbr_callstack is built in");
	set_switch(true);
	pid = workload_create(goes_up_and_down);
	profile = profile_run(with_lbr(cycles()), pid);
	EXPECT_EQ(unload_module(), EWOULDBLOCK);
	set_switch(false);
	EXPECT_EQ(unload_module(), EWOULDBLOCK);
	EXPECT_TRUE(records_are_ours(profile));

	profile_close(profile);
	ASSERT_TRUE(eventually(!unload_module()));
	/* The in-tree driver clears the ring, which stays empty until the workload calls again. */
	profile = profile_open(with_lbr(cycles()), pid);
	ASSERT_TRUE(eventually(ring_has_filled(profile)));
	/* That driver's count of its users has not suffered. */
	EXPECT_TRUE(records_are_mainline(profile));
}

TEST_F(loading, leaves_an_earlier_lbr_event_alone)
{
	struct profile *profile;

	SKIP_WITHOUT_RING();
	SKIP_UNLESS(!is_built_in(), "lbr_callstack is built in");
	ASSERT_TRUE(eventually(!unload_module()));
	profile = profile_run(with_lbr(cycles()), workload_create(stays_down));
	ASSERT_TRUE(records_are_mainline(profile));

	/* Loading tries the ring out, which must not disturb its user on the same CPU. */
	pin(0, test_cpus[0]);
	ASSERT_TRUE(shell("modprobe lbr_callstack enable=1"));
	profile_forget(profile);
	EXPECT_TRUE(records_are_mainline(profile));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
