// SPDX-License-Identifier: GPL-2.0
/* Uprobes, uretprobes and hardware breakpoints: as sources, and beside other events. */
#include <linux/hw_breakpoint.h>

#include "lib/harness.h"
#include "probed.h"

#define HITS		100
/* The probed function's caller and callee. */
#define PLACES		2
#define INTERRUPTS	2000
/*
 * AMD's counters keep counting during the NMI. With a period that is shorter than the handler, each
 * NMI raises the next, and the workload never gets past one instruction.
 */
#define NMI_PERIOD	20011

static long watched;
static unsigned int spins_between_hits = 5000;
static unsigned int system_calls_between_hits;

static FRAME void callee(void)
{
	NOTE_CHAIN();
	__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
	spin(spins_between_hits);
	for (unsigned int i = 0; i < system_calls_between_hits; i++)
		inline_syscall(SYS_getppid, 0, 0, 0);
}

/* The probed function's chain is that of its callee, less the first caller. */
static FRAME void note_probed(void)
{
	struct truth truth;

	truth_trace(&truth);
	truth.start = (uintptr_t)probed;
	truth.end = (uintptr_t)probed_return + 1;
	memmove(truth.callers, truth.callers + 1, --truth.nr * sizeof(*truth.callers));
	truth_write(&truth);
}

static FRAME void call_probed(void (*function)(void))
{
	NOTE_CHAIN();
	probed(function);
	spin(spins_between_hits);
}

/* All is noted before the first stop, since a uretprobe would mislead libgcc. */
static FRAME void drive(void)
{
	for (long round = 0; in_phase(0); round++) {
		void (*function)(void) = round ? callee : note_probed;

		__asm__ volatile("" : "+r" (function), "+r" (round));
		call_probed(function);
		if (round == 1) {
			map_in_code();
			signal_self(SIGSTOP);
		}
	}
}

static void is_probed(void)
{
	relay(32, 3, drive);
}

static struct perf_event_attr breakpoint(const void *address, uint32_t type)
{
	struct perf_event_attr attr = event(PERF_TYPE_BREAKPOINT, 0, 1);

	attr.bp_addr = (uintptr_t)address;
	attr.bp_type = type;
	attr.bp_len = sizeof(long);
	return in_user_mode(attr);
}

FIXTURE(probe) {
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(probe) {
	const void *address;
	bool on_return;
	uint32_t breakpoint;
};

FIXTURE_VARIANT_ADD(probe, first_instruction) { .address = probed };
FIXTURE_VARIANT_ADD(probe, single_stepped) { .address = probed_single_stepped };
FIXTURE_VARIANT_ADD(probe, single_stepped_return) { .address = probed_return };
FIXTURE_VARIANT_ADD(probe, uretprobe) { .address = probed, .on_return = true };
FIXTURE_VARIANT_ADD(probe, breakpoint) { .address = probed, .breakpoint = HW_BREAKPOINT_X };
FIXTURE_VARIANT_ADD(probe, watchpoint) { .address = &watched, .breakpoint = HW_BREAKPOINT_W };

FIXTURE_SETUP(probe)
{
	set_switch(true);
	if (variant->breakpoint)
		self->attr = breakpoint(variant->address, variant->breakpoint);
	else
		self->attr = uprobe_at(variant->address, variant->on_return);
}

FIXTURE_TEARDOWN(probe) {}

TEST_F(probe, every_hit_has_its_chain)
{
	struct profile *profile = profile_run(self->attr, workload_run_to_stop(is_probed));
	struct tally tally;

	ASSERT_TRUE(chains_are_exact(profile, 1));
	profile_forget(profile);
	tally = collect(profile, 1, HITS);
	EXPECT_EQ(tally.verdicts[EXACT], profile->nr_samples);
}

/* A debug exception stops the ring, and a uretprobe returns without a call. */
TEST_F(probe, other_events_keep_their_ring)
{
	struct perf_event_attr attr = with_any_lbr(in_user_mode(cycles()));
	pid_t pid = workload_create(is_probed);
	struct profile *profile;

	profile = profile_run(attr, pid);
	workload_wait_for_stop(pid);
	profile_forget(profile);
	self->attr.sample_period = 0;
	profile_run(self->attr, pid);
	EXPECT_TRUE(ring_is_kept(profile, PLACES));
}

/* While the kernel handles a probe, the user's registers are between two instructions. */
static struct profile *profile_handler(struct perf_event_attr probe, struct perf_event_attr attr)
{
	pid_t pid = workload_run_to_stop(is_probed);

	probe.sample_period = 0;
	profile_open(probe, pid);
	attr.exclude_user = 1;
	return profile_run(attr, pid);
}

static bool is_behind_int3(uint64_t address)
{
	return address == (uintptr_t)probed_single_stepped + 1;
}

static unsigned int changes_of_address(const struct profile *profile)
{
	unsigned int changes = 0;

	for (unsigned int i = 1; i < profile->nr_samples; i++)
		changes += profile->samples[i].ip != profile->samples[i - 1].ip;
	return changes;
}

TEST_F(probe, nmis_inside_the_handler_are_true)
{
	struct profile *profile;

	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	profile = profile_handler(self->attr, cycles_every(NMI_PERIOD));
	EXPECT_TRUE(chains_are_true(profile, 1));
	EXPECT_GT(changes_of_address(profile), profile->nr_samples / 2);
	EXPECT_FALSE(shows(profile, is_behind_int3));
}

/* No hardware breakpoints: the kernel handles those with IRQs off. */
FIXTURE(uprobe) {};

FIXTURE_VARIANT(uprobe) {
	const void *address;
	bool on_return;
};

FIXTURE_VARIANT_ADD(uprobe, first_instruction) { .address = probed };
FIXTURE_VARIANT_ADD(uprobe, single_stepped) { .address = probed_single_stepped };
FIXTURE_VARIANT_ADD(uprobe, single_stepped_return) { .address = probed_return };
FIXTURE_VARIANT_ADD(uprobe, uretprobe) { .address = probed, .on_return = true };

FIXTURE_SETUP(uprobe)
{
	set_switch(true);
	spins_between_hits = 1;
	system_calls_between_hits = 4;
}

FIXTURE_TEARDOWN(uprobe) {}

/* Within the trap a chain starts with the marker. Any other must be known, and true. */
TEST_F(uprobe, interrupts_inside_the_handler_are_true)
{
	struct profile *profile = profile_handler(uprobe_at(variant->address, variant->on_return),
						  cpu_clock());
	unsigned int in_trap = 0;
	struct tally tally;

	read_samples(profile, INTERRUPTS);
	tally = collect(profile, 1, HITS);
	for (unsigned int i = 0; i < profile->nr_samples; i++)
		in_trap += !established_frames(&profile->samples[i]);
	EXPECT_TRUE(none_is_wrong(tally));
	EXPECT_GE(in_trap, HITS);
	/* The loop around the noted functions has a few samples too. */
	EXPECT_GE(tally.judged + in_trap, profile->nr_samples * 9 / 10);
	EXPECT_FALSE(shows(profile, is_behind_int3));
}

/* The task may be switched out there too, with its IP still behind the int3. */
TEST(tracing_between_trap_and_handler)
{
	pid_t pid = workload_run_to_stop(is_probed);
	struct profile *profile;

	set_switch(true);
	profile_open(uprobe_at(probed, false), pid);
	profile = profile_run(kprobe_at("uprobe_notify_resume"), pid);
	read_samples(profile, HITS);
	for (unsigned int i = 0; i < profile->nr_samples; i++)
		ASSERT_EQ(profile->samples[i].frames[0], LBR_CALLSTACK_CUT);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
