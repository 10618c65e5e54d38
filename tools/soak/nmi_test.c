// SPDX-License-Identifier: GPL-2.0
/* An NMI at each instruction of a context switch, and of a system call. */
#include <sched.h>

#include "harness.h"

#include "sweep.h"

static int ping[2], pong[2];

static FRAME void ping_leaf(void)
{
	char byte = 0;

	NOTE_CHAIN();
	sweep_aim();
	inline_syscall(SYS_write, ping[1], (long)&byte, 1);
	spin(1000);
}

static FRAME void wait_leaf(void)
{
	char byte;

	NOTE_CHAIN();
	inline_syscall(SYS_read, pong[0], (long)&byte, 1);
	spin(10000);
}

/* Each save has returns and new calls to account for, and the outer relays must last. */
static FRAME void shoot(void)
{
	while (in_phase(0)) {
		relay(8, 3, ping_leaf);
		relay(16, 5, wait_leaf);
		sweep_end_round();
	}
	for (;;)
		relay(8, 3, brief_leaf);
}

static FRAME void pong_leaf(void)
{
	char byte;

	NOTE_CHAIN();
	for (;;) {
		inline_syscall(SYS_read, ping[0], (long)&byte, 1);
		spin(10000);
		inline_syscall(SYS_write, pong[1], (long)&byte, 1);
	}
}

/* Under SCHED_FIFO every round switches at the same places. */
static void trade_a_pipe(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	pid_t child;

	if (pipe(ping) || pipe(pong) || sched_setscheduler(0, SCHED_FIFO, &lowest))
		die("cannot prepare two tasks");
	child = fork_tied();
	map_in_code();
	if (child)
		relay(0, 4, shoot);
	else
		relay(24, 6, pong_leaf);
}

FIXTURE(sweep) {
	struct profile *profile;
	struct tally tally;
	pid_t pid;
};

FIXTURE_SETUP(sweep)
{
	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
}

FIXTURE_TEARDOWN(sweep) {}

static void sweep_from(FIXTURE_DATA(sweep) * self, const char *symbol)
{
	self->pid = sweep_prepare(kernel_address(symbol), trade_a_pipe);
	self->profile = sweep_run(self->pid);
	self->tally = tally_of(self->profile);
	printf("# %u NMIs: %u exact chains, %u cut, %u wrong\n", self->profile->nr_samples,
	       self->tally.verdicts[EXACT], self->tally.verdicts[CUT], self->tally.verdicts[WRONG]);
	if (self->tally.verdicts[WRONG])
		print_sample("wrong", self->tally.examples[WRONG]);
}

/* The rest have nothing but the marker. */
static unsigned int with_an_address(const struct profile *profile)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++)
		nr += profile->samples[i].nr_frames > has_marker(&profile->samples[i]);
	return nr;
}

TEST_F(sweep, save_and_restore)
{
	SKIP_WITHOUT_RING();
	sweep_from(self, "on_switch");
	EXPECT_EQ(self->tally.verdicts[WRONG], 0);
	EXPECT_EQ(self->tally.judged, with_an_address(self->profile));
	EXPECT_GT(self->tally.verdicts[EXACT], self->profile->nr_samples / 2);
	EXPECT_GT(samples_in(self->profile, "lbr_cs_ring_save"), 0);
	EXPECT_GT(samples_in(self->profile, "lbr_cs_ring_restore"), 0);

	/* No NMI has spoilt the saved calls. */
	workload_advance();
	EXPECT_TRUE(ring_is_kept(profile_run(with_lbr(cycles()), self->pid), 1));
}

/* The last entry was from wait_leaf(), whose registers would unwind just as well. */
TEST_F(sweep, system_call)
{
	const struct truth *ping_truth;

	sweep_from(self, "entry_SYSCALL_64");
	EXPECT_EQ(self->tally.verdicts[WRONG], 0);
	EXPECT_EQ(self->tally.judged, with_an_address(self->profile));
	EXPECT_GT(self->tally.verdicts[EXACT], self->profile->nr_samples / 2);

	ping_truth = truth_at((uintptr_t)ping_leaf);
	for (unsigned int i = 0; self->profile->samples[i].in_kernel; i++) {
		const struct truth *truth = truth_at(self->profile->samples[i].frames[0]);

		EXPECT_TRUE(!truth || truth == ping_truth)
			TH_LOG("%u instructions in, the chain is another function's", i);
	}
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
