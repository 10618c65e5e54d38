// SPDX-License-Identifier: GPL-2.0
/* Hostile programs get no kernel address, and cost no more than security.rst says. */
#include <sys/param.h>

#include "lib/harness.h"
#include "lib/hostile.h"
#include "lib/interrupts.h"

#define MAX_INSTRUCTIONS		500000
#define MAX_INSTRUCTIONS_REAL_TIME	100000
#define INSTRUCTIONS_PER_EVENT		3000

#define SAMPLES			30
#define SAMPLES_OF_EACH_EVENT	10
#define NMI_SAMPLES		100
#define MANY_EVENTS		20
/* Several times the bound, so that the program also gets to run. */
#define CLOCK_PERIOD		3000017

static bool leaks_addresses;

static void read_with_meter(struct profile *profile, struct interrupt_meter *meter, unsigned int nr)
{
	for (unsigned int got = 0; got < nr; got = profile->nr_samples) {
		read_samples(profile, got + 1);
		interrupt_meter_read(meter);
	}
}

/*
 * The most instructions in one interrupt of @workload, under @nr events. For a workload that
 * sleeps it is the most in one round of its loop, which has exactly one context switch.
 */
static uint64_t peak_under(const struct perf_event_attr *attrs, unsigned int nr, bool user_chains,
			   void (*workload)(void))
{
	struct profile *profiles[MANY_EVENTS];
	pid_t pid = hostile_create(workload);
	struct interrupt_meter meter;

	interrupt_meter_open(&meter, pid);
	for (unsigned int i = 0; i < nr; i++) {
		struct perf_event_attr attr = attrs[i];

		attr.inherit = 0;
		attr.wakeup_events = i ? 0 : SAMPLES_OF_EACH_EVENT;
		attr.exclude_callchain_user = !user_chains;
		/* Each wants more than the last, whose chain therefore cannot just be copied. */
		attr.sample_max_stack = PERF_MAX_STACK_DEPTH - (nr - 1 - i);
		profiles[i] = profile_open(attr, pid);
	}
	workload_resume(pid);
	while (!*hostile_peak) {
		read_with_meter(profiles[0], &meter, 1);
		profiles[0]->nr_samples = 0;
	}
	read_with_meter(profiles[0], &meter,
			nr > 1 || !user_chains ? SAMPLES_OF_EACH_EVENT : SAMPLES);
	leaks_addresses |= shows(profiles[0], is_kernel_address);

	workload_kill(pid);
	for (unsigned int i = 0; i < nr; i++)
		profile_close(profiles[i]);
	interrupt_meter_close(&meter);
	return hostile_call == SYS_nanosleep ? *hostile_peak : meter.peak;
}

/* Compared with the same events without user chains, so the stock kernel's count as ours. */
static void expect_bounded(struct __test_metadata *_metadata, const struct perf_event_attr *attrs,
			   unsigned int nr, void (*workload)(void))
{
	long limit = is_real_time_kernel() ? MAX_INSTRUCTIONS_REAL_TIME : MAX_INSTRUCTIONS;
	long without, added;

	SKIP_UNLESS(has_pmu() || clock_counts_instructions(), "nothing here counts instructions");
	limit += (nr - 1) * INSTRUCTIONS_PER_EVENT;
	added = peak_under(attrs, nr, true, workload);
	without = peak_under(attrs, nr, false, unmapped_stack);
	ASSERT_GT(MIN(added, without), 0)
		TH_LOG("nothing was counted");
	added -= without;
	printf("# %ld instructions added under %u events\n", added, nr);
	EXPECT_LE(added, limit);
	EXPECT_FALSE(leaks_addresses);
}

static void expect_many_bounded(struct __test_metadata *_metadata, struct perf_event_attr attr,
				void (*workload)(void))
{
	struct perf_event_attr attrs[MANY_EVENTS];

	for (int i = 0; i < MANY_EVENTS; i++)
		attrs[i] = attr;
	expect_bounded(_metadata, attrs, MANY_EVENTS, workload);
}

FIXTURE(hostile) {};
FIXTURE_VARIANT(hostile) { void (*program)(void); };

FIXTURE_VARIANT_ADD(hostile, random_stack) { random_stack };
FIXTURE_VARIANT_ADD(hostile, cyclic_frame_pointers) { cyclic_frame_pointers };
FIXTURE_VARIANT_ADD(hostile, cyclic_signal_frames) { cyclic_signal_frames };
FIXTURE_VARIANT_ADD(hostile, unmapped_stack) { unmapped_stack };
FIXTURE_VARIANT_ADD(hostile, stack_in_kernel_text) { stack_in_kernel_text };
FIXTURE_VARIANT_ADD(hostile, stack_in_entry_area) { stack_in_entry_area };
FIXTURE_VARIANT_ADD(hostile, non_canonical_stack) { non_canonical_stack };
FIXTURE_VARIANT_ADD(hostile, signal_frame_into_kernel) { signal_frame_into_kernel };
FIXTURE_VARIANT_ADD(hostile, stack_in_device_memory) { stack_in_device_memory };
FIXTURE_VARIANT_ADD(hostile, changing_code) { changing_code };
FIXTURE_VARIANT_ADD(hostile, vanishing_code) { vanishing_code };
FIXTURE_VARIANT_ADD(hostile, endless_branches) { endless_branches };
FIXTURE_VARIANT_ADD(hostile, endless_expressions) { endless_expressions };
FIXTURE_VARIANT_ADD(hostile, many_call_sites) { many_call_sites };
FIXTURE_VARIANT_ADD(hostile, costly_frames) { costly_frames };
FIXTURE_VARIANT_ADD(hostile, long_instructions) { long_instructions };
FIXTURE_VARIANT_ADD(hostile, many_stores) { many_stores };
FIXTURE_VARIANT_ADD(hostile, many_branches) { many_branches };
FIXTURE_VARIANT_ADD(hostile, scattered_code) { scattered_code };
FIXTURE_VARIANT_ADD(hostile, absent_code) { absent_code };
FIXTURE_VARIANT_ADD(hostile, long_table_rows) { long_table_rows };
FIXTURE_VARIANT_ADD(hostile, long_expressions) { long_expressions };

FIXTURE_SETUP(hostile)
{
	SKIP_UNLESS(variant->program != stack_in_device_memory || can_map_device_memory(),
		    "/dev/mem cannot be mapped");
	set_switch(true);
}

FIXTURE_TEARDOWN(hostile) {}

/* A timer's chain gets the whole budget, and a tracepoint's may get half. */
TEST_F(hostile, work_is_bounded)
{
	const struct perf_event_attr attr = event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
						  CLOCK_PERIOD);

	expect_bounded(_metadata, &attr, 1, variant->program);
}

TEST_F(hostile, nmis_are_harmless)
{
	pid_t pid = workload_create(variant->program);
	struct profile *profile = profile_run(with_any_lbr(cycles()), pid);
	long cut = counter("chains_cut");

	read_samples(profile, NMI_SAMPLES);
	EXPECT_TRUE(eventually(counter("chains_cut") > cut + NMI_SAMPLES));
	profile_read(profile);
	EXPECT_FALSE(shows(profile, is_kernel_address));
	workload_kill(pid);
}

FIXTURE(many_events) {};
FIXTURE_VARIANT(many_events) { void (*program)(void); };

FIXTURE_VARIANT_ADD(many_events, costly_frames) { costly_frames };
FIXTURE_VARIANT_ADD(many_events, scattered_code) { scattered_code };
FIXTURE_VARIANT_ADD(many_events, absent_code) { absent_code };
FIXTURE_VARIANT_ADD(many_events, long_table_rows) { long_table_rows };
FIXTURE_VARIANT_ADD(many_events, long_expressions) { long_expressions };

FIXTURE_SETUP(many_events)
{
	set_switch(true);
}

FIXTURE_TEARDOWN(many_events) {}

TEST_F(many_events, in_one_timer_interrupt)
{
	expect_many_bounded(_metadata, event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
					     CLOCK_PERIOD), variant->program);
}

TEST_F(many_events, in_one_context_switch)
{
	hostile_call = SYS_nanosleep;
	expect_many_bounded(_metadata, tracepoint("sched/sched_switch"), variant->program);
}

TEST_F(many_events, along_one_tick)
{
	const struct perf_event_attr attrs[] = {
		tracepoint("irq_vectors/local_timer_entry"),
		tracepoint("timer/hrtimer_cancel"),
		tracepoint("timer/hrtimer_expire_entry"),
		tracepoint("timer/hrtimer_expire_exit"),
		tracepoint("irq_vectors/local_timer_exit"),
	};

	expect_bounded(_metadata, attrs, ARRAY_SIZE(attrs), variant->program);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
