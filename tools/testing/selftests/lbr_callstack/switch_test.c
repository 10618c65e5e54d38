// SPDX-License-Identifier: GPL-2.0
/* The switch, what it does to events that are already open, and who may use the result. */
#include "lib/harness.h"

#define ATOM_SWITCH	PMU_DIR "/cpu_atom/lbr_callstack"

static long chains_counted(void)
{
	return counter("chains_whole") + counter("chains_cut");
}

static bool is_idle(void)
{
	return eventually(!counter("tracked_tasks") && !counter("adopted_events"));
}

SWITCH_FIXTURE(control, false)

TEST_F(control, reads_back)
{
	EXPECT_EQ(read_number(switch_path()), 0);
	EXPECT_EQ(write_text(switch_path(), "1"), 0);
	EXPECT_EQ(read_number(switch_path()), 1);
	EXPECT_EQ(write_text(switch_path(), "1\n"), 0);
	EXPECT_EQ(read_number(switch_path()), 1);
	/* Writes do not nest. */
	EXPECT_EQ(write_text(switch_path(), "0\n"), 0);
	EXPECT_EQ(read_number(switch_path()), 0);
}

TEST_F(control, bad_value_changes_nothing)
{
	static const char * const values[] = {
		"2", "-1", "10", "01x", "1 1", "0.5", "maybe", "\n", "4294967296", "4294967297",
	};

	for (int state = 0; state <= 1; state++) {
		set_switch(state);
		for (int i = 0; i < ARRAY_SIZE(values); i++) {
			EXPECT_EQ(write_text(switch_path(), values[i]), EINVAL)
				TH_LOG("writing '%s'", values[i]);
			EXPECT_EQ(read_number(switch_path()), state);
		}
	}
}

TEST_F(control, only_root_writes)
{
	become_nobody();
	EXPECT_EQ(write_number(switch_path(), 1), EACCES);
	EXPECT_EQ(read_number(switch_path()), 0);
	EXPECT_EQ(counter("ring_depth"), ring_depth());
}

TEST_F(control, hybrid_has_two_names)
{
	SKIP_UNLESS(exists(PMU_DIR "/cpu_atom"), "the CPU is not hybrid");
	set_switch(true);
	EXPECT_EQ(read_number(ATOM_SWITCH), 1);
	EXPECT_EQ(write_number(ATOM_SWITCH, 0), 0);
	EXPECT_EQ(read_number(switch_path()), 0);
}

SWITCH_FIXTURE(off, false)

TEST_F(off, chains_are_stock)
{
	long counted;

	ASSERT_TRUE(is_idle());
	counted = chains_counted();
	EXPECT_TRUE(chains_are_stock(profile_run(cycles(), workload_create(stays_down))));
	EXPECT_EQ(chains_counted(), counted);
	EXPECT_EQ(counter("tracked_tasks"), 0);
}

TEST_F(off, earlier_event_gains_and_loses_chains)
{
	struct profile *profile = profile_run(cycles(), workload_create(stays_down));

	ASSERT_TRUE(chains_are_stock(profile));
	set_switch(true);
	profile_forget(profile);
	EXPECT_TRUE(chains_are_exact(profile, 1));
	set_switch(false);
	profile_forget(profile);
	EXPECT_TRUE(chains_are_stock(profile));
}

static bool new_program_is_read(void)
{
	long reads;

	if (!eventually(!counter("table_reads_pending")))
		die("the loader does not come to rest");
	reads = counter("table_reads");
	if (!shell("rm -f true && cp /bin/true . && ./true"))
		die("cannot run a new program");
	return eventually(!counter("table_reads_pending")) && counter("table_reads") > reads;
}

/* This event takes no sample that could ask for a table. */
TEST_F(off, earlier_cpu_wide_event_counts)
{
	struct profile *profile;

	ASSERT_TRUE(is_idle());
	enter_scratch_dir();
	profile = profile_open(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 1), ALL_TASKS);
	set_switch(true);
	/* The first has the tables of the shell and its tools read too. */
	new_program_is_read();
	EXPECT_TRUE(new_program_is_read());
	profile_close(profile);
	EXPECT_TRUE(eventually(!new_program_is_read()));
}

TEST_F(off, earlier_lbr_event_keeps_mainline)
{
	struct profile *profile;

	SKIP_WITHOUT_RING();
	ASSERT_TRUE(is_idle());
	profile = profile_run(with_lbr(cycles()), workload_create(stays_down));
	ASSERT_TRUE(records_are_mainline(profile));
	set_switch(true);
	profile_forget(profile);
	EXPECT_TRUE(records_are_mainline(profile));
	EXPECT_EQ(counter("adopted_events"), 0);

	/* Its end must not be taken for that of an adopted event. */
	profile_close(profile);
	profile = profile_run(with_lbr(cycles()), workload_create(goes_up_and_down));
	EXPECT_TRUE(ring_recovers(profile));
}

SWITCH_FIXTURE(on, true)

TEST_F(on, adopted_event_outlives_the_switch)
{
	struct profile *profile;
	pid_t pid;

	SKIP_WITHOUT_RING();
	ASSERT_TRUE(is_idle());
	pid = workload_create(stays_down);
	profile = profile_open(with_lbr(cycles()), pid);
	EXPECT_EQ(counter("adopted_events"), NR_TEST_CPUS);
	set_switch(false);
	workload_resume(pid);
	EXPECT_TRUE(records_are_ours(profile));

	profile_close(profile);
	ASSERT_TRUE(is_idle());
	EXPECT_TRUE(chains_are_stock(profile_open(cycles(), pid)));
	workload_kill(pid);
	profile = profile_run(with_lbr(cycles()), workload_create(goes_up_and_down));
	EXPECT_TRUE(records_are_mainline(profile));
}

static void forks_and_stays_down(void)
{
	if (fork_tied())
		pause();
	stays_down();
}

TEST_F(on, child_of_adopted_event_is_adopted)
{
	pid_t pid = workload_create(forks_and_stays_down);
	struct profile *profile;

	SKIP_WITHOUT_RING();
	profile = profile_open(with_lbr(cycles()), pid);
	set_switch(false);
	workload_resume(pid);
	EXPECT_TRUE(records_are_ours(profile));
	profile_close(profile);
	EXPECT_TRUE(is_idle());
}

TEST_F(on, event_without_chains_is_left_alone)
{
	struct perf_event_attr attr = with_lbr(cycles());
	struct profile *profile;

	SKIP_WITHOUT_RING();
	ASSERT_TRUE(is_idle());
	attr.sample_type &= ~PERF_SAMPLE_CALLCHAIN;
	profile = profile_run(attr, workload_create(stays_down));
	EXPECT_TRUE(records_are_mainline(profile));
	EXPECT_EQ(counter("adopted_events"), 0);
	EXPECT_EQ(counter("tracked_tasks"), 0);
}

TEST_F(on, only_the_profiled_task_is_tracked)
{
	struct profile *profile;
	pid_t pid;

	SKIP_WITHOUT_RING();
	ASSERT_TRUE(is_idle());
	workload_start(takes_naps, 1);
	pid = workload_create(stays_down);
	profile = profile_run(with_lbr(cycles()), pid);
	EXPECT_TRUE(chains_are_exact(profile, 1));
	EXPECT_EQ(counter("tracked_tasks"), 1);
	workload_kill(pid);
	EXPECT_TRUE(eventually(!counter("tracked_tasks")));
}

CALL_GRAPH_FIXTURE(unprivileged)

TEST_F(unprivileged, profiles_its_own_task)
{
	ASSERT_EQ(write_number(PARANOID, 2), 0);
	become_nobody();
	self->attr = without_kernel(self->attr);
	EXPECT_TRUE(all_is_kept(profile_run(self->attr, workload_create(stays_down)), 1));
}

TEST_F(unprivileged, refused_event_tracks_nothing)
{
	struct profile profile = { .attr = without_kernel(self->attr) };

	ASSERT_TRUE(is_idle());
	ASSERT_EQ(write_number(PARANOID, 2), 0);
	become_nobody();
	EXPECT_EQ(profile_try_open(&profile, ALL_TASKS), EACCES);
	EXPECT_EQ(profile_try_open(&profile, getppid()), EACCES);
	EXPECT_EQ(counter("tracked_tasks"), 0);
	EXPECT_TRUE(is_idle());
}

int main(int argc, char **argv)
{
	prepare_machine();
	preserve(PARANOID);
	return test_harness_run(argc, argv);
}
