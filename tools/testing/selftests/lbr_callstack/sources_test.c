// SPDX-License-Identifier: GPL-2.0
/* Chains on every kind of event, and what branch records carry. */
#include "lib/harness.h"

#define CLOCK_NANOSECONDS	1000000

static struct perf_event_attr software(uint64_t config, uint64_t period)
{
	return event(PERF_TYPE_SOFTWARE, config, period);
}

static bool is_exact_on(struct perf_event_attr attr, void (*workload)(void))
{
	return chains_are_exact(profile_run(attr, workload_create(workload)), 1);
}

SWITCH_FIXTURE(source, true)

TEST_F(source, instructions)
{
	struct perf_event_attr attr = cycles();

	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	EXPECT_TRUE(is_exact_on(attr, makes_system_calls));
}

TEST_F(source, cpu_clock)
{
	EXPECT_TRUE(is_exact_on(software(PERF_COUNT_SW_CPU_CLOCK, CLOCK_NANOSECONDS),
				makes_system_calls));
}

TEST_F(source, task_clock)
{
	EXPECT_TRUE(is_exact_on(software(PERF_COUNT_SW_TASK_CLOCK, CLOCK_NANOSECONDS), stays_down));
}

TEST_F(source, page_faults)
{
	EXPECT_TRUE(is_exact_on(software(PERF_COUNT_SW_PAGE_FAULTS, 1), takes_faults));
}

TEST_F(source, tracepoint)
{
	EXPECT_TRUE(is_exact_on(tracepoint("syscalls/sys_enter_getppid"), makes_system_calls));
}

/* The module saves the ring from this very tracepoint. */
TEST_F(source, off_cpu)
{
	EXPECT_TRUE(is_exact_on(tracepoint("sched/sched_switch"), takes_naps));
}

TEST_F(source, kprobe)
{
	EXPECT_TRUE(is_exact_on(kprobe_at("__x64_sys_getppid"), makes_system_calls));
}

TEST_F(source, deferred_unwinding)
{
	struct profile profile = { .attr = with_deferred_chain(cycles()) };
	pid_t pid = workload_create(makes_system_calls);
	int error = profile_try_open(&profile, pid);

	SKIP_UNLESS(error != EINVAL, "the kernel has no deferred unwinding");
	ASSERT_EQ(error, 0);
	workload_resume(pid);
	ASSERT_TRUE(chains_are_exact(&profile, 1));
	EXPECT_TRUE(tally_of(&profile).examples[EXACT]->deferred);
}

CALL_GRAPH_FIXTURE(precise)

/* The record's address is from before the interrupt, often in another function. */
TEST_F(precise, short_calls)
{
	struct profile profile = { .attr = self->attr };
	pid_t pid = workload_create(makes_short_calls);
	int error;

	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	profile.attr.precise_ip = 2;
	error = profile_try_open(&profile, pid);
	SKIP_UNLESS(error != EOPNOTSUPP, "the CPU has no PEBS");
	ASSERT_EQ(error, 0);
	workload_resume(pid);
	ASSERT_TRUE(all_is_kept(&profile, SHORT_CALLS_PLACES));
	EXPECT_TRUE(tally_of(&profile).examples[EXACT]->precise);
}

RING_FIXTURE(records, true)

/* Relays call indirectly, and the innermost calls of this workload are direct. */
static bool has_types(struct perf_event_attr attr, unsigned int direct, unsigned int indirect)
{
	struct profile *profile = profile_run(attr, workload_create(makes_short_calls));
	unsigned int seen = 0, right = 0;

	if (!chains_are_exact(profile, SHORT_CALLS_PLACES))
		return false;
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		if (!truth_at(sample->ip) || has_marker(sample))
			continue;
		for (const struct perf_branch_entry *record = sample->records;; record++) {
			seen++;
			right += record->type == (is_relay(record->from) ? indirect : direct);
			if (is_relay(record->from))
				break;
		}
	}
	return seen && right == seen;
}

TEST_F(records, have_types_when_asked)
{
	struct perf_event_attr attr = with_lbr(cycles());

	attr.branch_sample_type |= PERF_SAMPLE_BRANCH_TYPE_SAVE;
	EXPECT_TRUE(has_types(attr, PERF_BR_CALL, PERF_BR_IND_CALL));
}

TEST_F(records, have_types_unasked_only_on_arch_lbr)
{
	bool typed = has_arch_lbr();

	EXPECT_TRUE(has_types(with_lbr(cycles()), typed ? PERF_BR_CALL : PERF_BR_UNKNOWN,
			      typed ? PERF_BR_IND_CALL : PERF_BR_UNKNOWN));
}

/*
 * If a chain has a user part, perf reads the first record even if there is none.
 * The in-tree driver's buffer may hold another user's branches.
 */
TEST_F(records, are_never_empty_or_from_the_kernel)
{
	struct perf_event_attr kernel_branches = cycles();
	struct profile *profile;

	kernel_branches.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK;
	kernel_branches.branch_sample_type = PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_ANY;
	workload_start(takes_naps, 1);
	profile_open(kernel_branches, ALL_TASKS);
	profile = profile_open(with_lbr(cycles()), ALL_TASKS);
	ASSERT_TRUE(chains_are_true(profile, 1));

	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		ASSERT_TRUE(sample->nr_records || !sample->frames)
			print_sample("empty", sample);
		for (unsigned int j = 0; j < sample->nr_records; j++) {
			ASSERT_FALSE(is_kernel_address(sample->records[j].from) ||
				     is_kernel_address(sample->records[j].to))
				print_sample("leaks", sample);
		}
	}
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
