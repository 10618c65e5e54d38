// SPDX-License-Identifier: GPL-2.0
/*
 * Chains that are taken while the kernel changes its list of pending uretprobes. Freed
 * memory mostly keeps its contents, so reading it shows only with KASAN or init_on_free=1.
 */
#include <setjmp.h>

#include "lib/harness.h"

#define ABANDONED	5
#define ROUNDS		20

static jmp_buf back;

/* Its uretprobes stay pending, until the next probed call or return frees them. */
static FRAME void abandon(unsigned int depth)
{
	if (depth > 1)
		abandon(depth - 1);
	else if (depth)
		longjmp(back, 1);
	NO_TAIL_CALL();
}

static FRAME void returns_past_them(unsigned int depth)
{
	if (!setjmp(back))
		abandon(depth);
}

/* Its return address lies where that of the outermost abandoned frame did. */
static FRAME void takes_their_place(unsigned int depth)
{
	NOTE_CHAIN();
	NO_TAIL_CALL();
}

static FRAME void calls_past_them(unsigned int depth)
{
	if (!setjmp(back))
		abandon(depth);
	takes_their_place(depth);
	NO_TAIL_CALL();
}

/* Its own uretprobe lies behind the freed ones in the kernel's list. */
static FRAME void outer(unsigned int depth)
{
	NOTE_CHAIN();
	returns_past_them(depth);
	calls_past_them(depth);
	NO_TAIL_CALL();
}

/* The chains are noted before the first stop, since a uretprobe would mislead libgcc. */
static FRAME void abandons_frames(void)
{
	for (;;) {
		outer(ABANDONED);
		map_in_code();
		signal_self(SIGSTOP);
	}
}

FIXTURE(uretprobes) {
	pid_t pid;
};

FIXTURE_SETUP(uretprobes)
{
	const void *const functions[] = { outer, abandon, takes_their_place };

	set_switch(true);
	self->pid = workload_run_to_stop(abandons_frames);
	for (int i = 0; i < ARRAY_SIZE(functions); i++) {
		struct perf_event_attr attr = uprobe_at(functions[i], true);

		attr.sample_period = 0;
		profile_open(attr, self->pid);
	}
}

FIXTURE_TEARDOWN(uretprobes) {}

static struct tally run_rounds(struct profile *profile, pid_t pid)
{
	if (!eventually(!counter("table_reads_pending")))
		die("the loader does not come to rest");
	for (int round = 0; round < ROUNDS; round++) {
		workload_resume(pid);
		workload_wait_for_stop(pid);
	}
	read_samples(profile, ROUNDS);
	return tally_of(profile);
}

TEST_F(uretprobes, outer_ones_are_found_after_inner_ones_are_freed)
{
	struct perf_event_attr attr = uprobe_at(returns_past_them, true);
	struct tally tally = run_rounds(profile_open(attr, self->pid), self->pid);

	EXPECT_TRUE(none_is_wrong(tally));

	/* Setting a probe holds the mmap lock, so it may be a sample that asks for the table. */
	tally = run_rounds(profile_open(attr, self->pid), self->pid);
	EXPECT_EQ(tally.verdicts[EXACT], ROUNDS)
		print_sample("not exact", tally.examples[WRONG] ?: tally.examples[CUT]);
}

/* The kernel calls this between replacing a return address and listing it. A cut will do. */
TEST_F(uretprobes, abandoned_one_is_not_taken_for_a_new_one)
{
	struct profile *profile = profile_open(kprobe_at("arch_uretprobe_is_alive"), self->pid);

	EXPECT_TRUE(none_is_wrong(run_rounds(profile, self->pid)));
}

/* Once noted, it leaves with every uretprobe above it pending. */
static FRAME void exits_when_told(void)
{
	NOTE_CHAIN();
	if (!in_phase(0))
		inline_syscall(SYS_exit_group, 0, 0, 0);
}

static FRAME void exits_below_probes(void)
{
	for (;;) {
		recurse(ABANDONED, exits_when_told);
		map_in_code();
		signal_self(SIGSTOP);
	}
}

SWITCH_FIXTURE(leaving, true)

/* In exit the kernel frees them one by one, and each kfree() takes a chain. */
TEST_F(leaving, with_pending_ones_has_no_wrong_chain)
{
	struct perf_event_attr attr = uprobe_at(recurse, true);
	pid_t pid = workload_run_to_stop(exits_below_probes);
	struct profile *frees;

	attr.sample_period = 0;
	profile_open(attr, pid);
	frees = profile_open(tracepoint("kmem/kfree"), ALL_TASKS);
	workload_advance();
	workload_resume(pid);
	ASSERT_TRUE(succeeds(pid));
	EXPECT_TRUE(none_is_wrong(collect(frees, 0, 1)));
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
