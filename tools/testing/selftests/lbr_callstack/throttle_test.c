// SPDX-License-Identifier: GPL-2.0
/* Events that the kernel throttles, because they take too many samples. */
#include "lib/harness.h"

/* Every NMI that takes a chain outlasts this period. */
#define BRIEF_PERIOD	1009
/* This allows one sample a tick, whatever the kernel's HZ. */
#define LOW_RATE	"100"
#define DEFAULT_PERCENT	"25"
#define MIN_THROTTLES	100

FIXTURE(throttled) {};

FIXTURE_SETUP(throttled)
{
	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	set_switch(true);
	must_write(THROTTLE_LIMIT, DEFAULT_PERCENT);
	must_write(MAX_SAMPLE_RATE, LOW_RATE);
}

FIXTURE_TEARDOWN(throttled) {}

/* The event is CPU-wide, since a task's own gets a new period at each context switch. */
TEST_F(throttled, event_with_a_fixed_period_goes_on)
{
	struct profile *profile;

	workload_start(stays_down, 1);
	profile = profile_open(cycles_every(BRIEF_PERIOD), ALL_TASKS);
	EXPECT_TRUE(chains_are_exact(profile, 1));
	EXPECT_GE(profile->throttles, MIN_THROTTLES);
}

int main(int argc, char **argv)
{
	prepare_machine();
	/* They are put back in reverse order. The rate cannot be written while the limit is 0. */
	preserve(THROTTLE_LIMIT);
	preserve(MAX_SAMPLE_RATE);
	return test_harness_run(argc, argv);
}
