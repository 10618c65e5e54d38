// SPDX-License-Identifier: GPL-2.0
/* User stacks for BPF programs, with no perf event that asks for chains. */
#include "lib/bpf.h"
#include "lib/harness.h"

#define HITS		20

/* Let the workload hit the probe once, and fail at a chain that is wrong. */
static enum verdict next_hit(struct bpf_probe *probe, pid_t pid)
{
	const struct truth *truth;
	struct sample sample;

	workload_resume(pid);
	workload_wait_for_stop(pid);
	sample = bpf_probe_read(probe);
	truth = truth_at(sample.frames[0]);
	if (!truth || judge(&sample, truth) == WRONG) {
		print_sample("unexpected", &sample);
		die("a BPF program got a bad stack");
	}
	return judge(&sample, truth);
}

FIXTURE(bpf) {};

FIXTURE_VARIANT(bpf) {
	enum bpf_func_id helper;
};

FIXTURE_VARIANT_ADD(bpf, get_stack) { .helper = BPF_FUNC_get_stack };
FIXTURE_VARIANT_ADD(bpf, get_stackid) { .helper = BPF_FUNC_get_stackid };

FIXTURE_SETUP(bpf)
{
	set_switch(true);
}

FIXTURE_TEARDOWN(bpf) {}

TEST_F(bpf, true_from_the_first_hit)
{
	pid_t pid = workload_create(calls_once_and_stops);
	struct bpf_probe *probe = bpf_probe_attach(variant->helper, pid);

	ASSERT_TRUE(eventually(next_hit(probe, pid) == EXACT));
	for (int hit = 0; hit < HITS; hit++)
		ASSERT_EQ(next_hit(probe, pid), EXACT);
}

TEST_F(bpf, loading_has_the_tables_read)
{
	pid_t pid = workload_create(calls_once_and_stops);
	struct bpf_probe *probe;

	/* This drops the tables of earlier tests. */
	set_switch(false);
	set_switch(true);
	probe = bpf_probe_attach(variant->helper, pid);
	ASSERT_TRUE(eventually(!counter("table_reads_pending")));
	EXPECT_GT(counter("table_files"), 0);
	EXPECT_EQ(next_hit(probe, pid), EXACT);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
