// SPDX-License-Identifier: GPL-2.0
/*
 * An NMI at each instruction of the kernel's paths that change the user's IP and
 * stack pointer. Halfway through, the two belong to different frames.
 */
#include "harness.h"

#include "probed.h"
#include "sweep.h"

/* More instructions than a batch has shots, so that the last land in the same function. */
#define LINGER	SHOTS_PER_BATCH

static FRAME void handler(int signal)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	spin(LINGER);
}

static FRAME void raise_signal(void)
{
	NOTE_CHAIN();
	sweep_aim();
	signal_self(SIGUSR1);
	spin(LINGER);
}

/* Some kernels turn a probe on this nop into a call, whose target makes a system call. */
static FRAME void probed(void)
{
	NOTE_CHAIN();
	__asm__ volatile(".balign 16; probed_nop: .long 0x1f0f2e66, 0x84; .short 0");
	spin(LINGER);
}

static FRAME void call_probed(void)
{
	NOTE_CHAIN();
	sweep_aim();
	probed();
	spin(LINGER);
}

FIXTURE(registers) {};

FIXTURE_VARIANT(registers) {
	/* Where the sweep starts, if not at the probe. */
	const char *symbol;
	void (*round)(void);
	const void *probe;
	bool on_return;
};

FIXTURE_VARIANT_ADD(registers, signal) { "arch_do_signal_or_restart", raise_signal };
FIXTURE_VARIANT_ADD(registers, sigreturn) { "__x64_sys_rt_sigreturn", raise_signal };
FIXTURE_VARIANT_ADD(registers, uprobe_trap) { NULL, call_probed, probed };
FIXTURE_VARIANT_ADD(registers, uprobe_call) { NULL, call_probed, probed_nop };
FIXTURE_VARIANT_ADD(registers, uretprobe) { "__x64_sys_uretprobe", call_probed, probed, true };

FIXTURE_SETUP(registers)
{
	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
}

FIXTURE_TEARDOWN(registers) {}

static void (*one_round)(void);

static FRAME void repeat(void)
{
	map_in_code();
	for (;;) {
		relay(8, 3, one_round);
		/* perf would throttle faster rounds. */
		spin(10000);
		sweep_end_round();
	}
}

static bool has_true_caller(struct sample sample)
{
	const struct truth *truth = truth_at(sample.frames[0]);

	/* The stub that returns from a signal is libc's, and notes no chain. */
	if (!truth && sample.nr_frames > 1) {
		truth = truth_at(*++sample.frames);
		sample.nr_frames--;
		sample.records = NULL;
	}
	return truth && judge(&sample, truth) != WRONG && sample.nr_frames > 2;
}

/* A mismatched pair gives a false caller only by chance, so finding none fails too. */
TEST_F(registers, ip_and_stack_agree)
{
	unsigned int unwound = 0;
	struct profile *profile;
	pid_t pid;

	signal(SIGUSR1, handler);
	one_round = variant->round;
	pid = sweep_prepare(variant->symbol ? kernel_address(variant->symbol) :
					      (uintptr_t)variant->probe, repeat);
	if (variant->probe) {
		struct perf_event_attr attr = uprobe_at(variant->probe, variant->on_return);

		attr.sample_period = 0;
		profile_open(attr, pid);
	}
	profile = sweep_run(pid);

	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		if (sample->frames[0] == LBR_CALLSTACK_CUT)
			continue;
		ASSERT_TRUE(has_true_caller(*sample))
			print_sample("mismatched", sample);
		unwound++;
	}
	printf("# %u NMIs: %u chains have a caller\n", profile->nr_samples, unwound);
	/* Only uprobes may cost a chain, and the few instructions that leave the kernel. */
	EXPECT_GT(unwound, variant->probe ? 0 : profile->nr_samples * 9 / 10);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
