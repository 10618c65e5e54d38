// SPDX-License-Identifier: GPL-2.0
/* An NMI at each instruction of a context switch, a system call and a debug exception. */
#include <asm/processor-flags.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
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

/*
 * A debug exception enters the kernel on a stack of its own, as a machine check and SEV's #VC do.
 * Until its registers are copied from there, the task's are still those of enter_earlier().
 */
static long watched;
static int zeroes;

static FRAME void enter_earlier(void)
{
	NOTE_CHAIN();
	inline_syscall(SYS_getppid, 0, 0, 0);
	spin(10000);
}

static FRAME void write_watched(void)
{
	NOTE_CHAIN();
	sweep_aim();
	__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
	spin(SHOTS_PER_BATCH);
}

static FRAME void let_kernel_write_watched(void)
{
	NOTE_CHAIN();
	sweep_aim();
	inline_syscall(SYS_read, zeroes, (long)&watched, 1);
	spin(SHOTS_PER_BATCH);
}

static FRAME void take_one_step(void)
{
	NOTE_CHAIN();
	sweep_aim();
	__asm__ volatile("pushf; orl %0, (%%rsp); popf; nop" : : "i" (X86_EFLAGS_TF) : "memory");
	NO_TAIL_CALL();
}

static FRAME void stop_stepping(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~X86_EFLAGS_TF;
	spin(SHOTS_PER_BATCH);
}

FIXTURE(debug_exception) {};
FIXTURE_VARIANT(debug_exception) { void (*cause)(void); };

FIXTURE_VARIANT_ADD(debug_exception, watchpoint) { write_watched };
FIXTURE_VARIANT_ADD(debug_exception, watchpoint_in_kernel) { let_kernel_write_watched };
FIXTURE_VARIANT_ADD(debug_exception, single_step) { take_one_step };

FIXTURE_SETUP(debug_exception)
{
	const struct sigaction action = { .sa_sigaction = stop_stepping, .sa_flags = SA_SIGINFO };

	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	sigaction(SIGTRAP, &action, NULL);
}

FIXTURE_TEARDOWN(debug_exception) {}

static void (*cause)(void);

static FRAME void enter_in_two_ways(void)
{
	zeroes = open("/dev/zero", O_RDONLY);
	map_in_code();
	for (;;) {
		relay(16, 5, enter_earlier);
		relay(8, 3, cause);
		sweep_end_round();
	}
}

TEST_F(debug_exception, gives_no_stale_chain)
{
	struct perf_event_attr watchpoint = event(PERF_TYPE_BREAKPOINT, 0, 0);
	unsigned int exact = 0, stale = 0;
	struct profile *profile;
	pid_t pid;

	cause = variant->cause;
	pid = sweep_prepare(kernel_address("asm_exc_debug"), enter_in_two_ways);
	watchpoint.bp_type = HW_BREAKPOINT_W;
	watchpoint.bp_addr = (uintptr_t)&watched;
	watchpoint.bp_len = HW_BREAKPOINT_LEN_1;
	ASSERT_GE(open_unbuffered(watchpoint, pid), 0);
	profile = sweep_run(pid);

	for (unsigned int i = 0; profile->samples[i].in_kernel; i++) {
		const struct sample *sample = &profile->samples[i];
		const struct truth *truth = truth_at(sample->frames[0]);

		stale += truth == truth_at((uintptr_t)enter_earlier);
		/* The first batch covers the entry code, and ends before a signal is delivered. */
		exact += i < SHOTS_PER_BATCH && truth == truth_at((uintptr_t)cause) &&
			 judge(sample, truth) == EXACT;
	}
	printf("# %u NMIs: %u chains are the last entry's; of the first %u, %u are exact\n",
	       profile->nr_samples, stale, SHOTS_PER_BATCH, exact);
	EXPECT_EQ(stale, 0);
	EXPECT_EQ(exact, SHOTS_PER_BATCH);
	EXPECT_TRUE(none_is_wrong(tally_of(profile)));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
