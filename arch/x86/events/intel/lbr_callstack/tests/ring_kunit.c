// SPDX-License-Identifier: GPL-2.0
/* ring.c against simulated registers, and against stacks that are never switched. */
#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/prandom.h>

#include "compat.h"

static u64 fake_read(u32 msr);
static void fake_write(u32 msr, u64 value);

#undef native_wrmsrq
#define native_wrmsrq	fake_write
#define __rdmsr		fake_read
#include "lbr/ring.c"
#include "lbr/skid.c"

#define TASKS		3
#define TRUE_DEPTH	128
#define SLICES		3000
#define CODE		0x400000
#define KERNEL_CODE	0x1fffffff81000000

struct lbr_cs_format lbr_cs_format;

static const struct variant {
	const char *name;
	struct lbr_cs_format format;
	bool top_stays_when_empty;
} variants[] = {
	{ "legacy 16", { .depth = 16 } },
	{ "legacy 32", { .depth = 32 } },
	{ "legacy 16, top stays when empty", { .depth = 16 }, true },
	{ "architectural 32", { .depth = 32, .arch = true } },
	{ "architectural 24", { .depth = 24, .arch = true } },
	{ "architectural 32, XSAVES", { .depth = 32, .arch = true, .xsaves = true } },
};

static void describe_variant(const struct variant *variant, char *description)
{
	strscpy(description, variant->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(variant, variants, describe_variant);

static struct {
	const struct variant *variant;
	struct lbr_entry entries[LBR_CS_MAX_CALLS];
	unsigned int top;
	bool stopped;
	u64 xstate_newest;
	unsigned int accesses;
} hw;

static struct lbr_entry *entry(unsigned int top, unsigned int age)
{
	return &hw.entries[lbr_cs_format.arch ? age : (top - age) % lbr_cs_format.depth];
}

bool lbr_cs_hw_is_recording(void)
{
	hw.accesses++;
	return !hw.stopped;
}

void lbr_cs_hw_set_filter(enum lbr_cs_privilege privilege)
{
	if (lbr_cs_format.arch)
		memset(hw.entries, 0, sizeof(hw.entries));
}

/* Anything but an entry's FROM or TO fails the test. */
static u64 *entry_register(u32 msr)
{
	u32 from = msr - (lbr_cs_format.arch ? MSR_ARCH_LBR_FROM_0 : MSR_LBR_NHM_FROM);
	u32 to = msr - (lbr_cs_format.arch ? MSR_ARCH_LBR_TO_0 : MSR_LBR_NHM_TO);

	if (from < lbr_cs_format.depth)
		return &hw.entries[from].from;
	if (to < lbr_cs_format.depth)
		return &hw.entries[to].to;
	kunit_fail_current_test("no register %#x", msr);
	return &hw.entries[0].info;
}

static u64 fake_read(u32 msr)
{
	hw.accesses++;
	return msr == MSR_LBR_TOS && !lbr_cs_format.arch ? hw.top : *entry_register(msr);
}

static void fake_write(u32 msr, u64 value)
{
	hw.accesses++;
	*entry_register(msr) = value;
}

void lbr_cs_xstate_prepare(u64 newest)
{
	hw.xstate_newest = newest;
}

const struct lbr_entry *lbr_cs_xstate_save(void)
{
	return hw.stopped ? NULL : hw.entries;
}

void lbr_cs_xstate_restore(void)
{
	unsigned int age;

	for (age = 0; age < lbr_cs_format.depth; age++)
		hw.entries[age].from = hw.xstate_newest - age;
}

static void hw_call(u64 from, u64 to)
{
	unsigned int depth = lbr_cs_format.depth;

	if (lbr_cs_format.arch)
		memmove(hw.entries + 1, hw.entries, (depth - 1) * sizeof(*hw.entries));
	else
		hw.top = (hw.top + 1) % depth;
	*entry(hw.top, 0) = (struct lbr_entry){ from, to };
}

static void hw_return(void)
{
	unsigned int depth = lbr_cs_format.depth;

	if (lbr_cs_format.arch) {
		memmove(hw.entries, hw.entries + 1, (depth - 1) * sizeof(*hw.entries));
		hw.entries[depth - 1].from = 0;
	} else if (entry(hw.top, 0)->from || !hw.variant->top_stays_when_empty) {
		entry(hw.top, 0)->from = 0;
		hw.top = (hw.top + depth - 1) % depth;
	}
}

/**
 * struct thread - a simulated task
 * @stack: what the module keeps
 * @truth: all its calls, the oldest first
 * @depth: how many those are
 * @in_own_ring: how many a ring would hold if no other task ever ran
 */
struct thread {
	struct lbr_cs_stack stack;
	struct lbr_cs_call truth[TRUE_DEPTH];
	unsigned int depth;
	unsigned int in_own_ring;
};

struct machine {
	struct lbr_cs_ring ring;
	struct thread threads[TASKS];
	struct lbr_cs_call seen[LBR_CS_MAX_CALLS];
	u64 next_address;
};

static void call(struct machine *machine, struct thread *thread, unsigned int count)
{
	for (; count && thread->depth < TRUE_DEPTH; count--) {
		struct lbr_cs_call made = { machine->next_address, machine->next_address + 1 };

		machine->next_address += 2;
		thread->truth[thread->depth++] = made;
		thread->in_own_ring = min(thread->in_own_ring + 1, lbr_cs_format.depth);
		hw_call(made.from, made.to);
	}
}

static void unwind(struct thread *thread, unsigned int count)
{
	for (; count && thread->depth; count--) {
		thread->depth--;
		thread->in_own_ring -= !!thread->in_own_ring;
		hw_return();
	}
}

/* What is read must be the newest true calls, and no fewer than a private ring keeps. */
static void check(struct kunit *test, struct thread *thread)
{
	struct machine *machine = test->priv;
	unsigned int nr = lbr_cs_ring_read(&machine->ring, &thread->stack, machine->seen);
	unsigned int age;

	KUNIT_ASSERT_LE(test, nr, thread->depth);
	KUNIT_ASSERT_GE(test, nr, thread->in_own_ring);
	for (age = 0; age < nr; age++) {
		const struct lbr_cs_call *truth = &thread->truth[thread->depth - 1 - age];

		KUNIT_ASSERT_EQ_MSG(test, machine->seen[age].from, truth->from, "age %u", age);
		KUNIT_ASSERT_EQ_MSG(test, machine->seen[age].to, truth->to, "age %u", age);
	}
}

static int power_on(struct kunit *test)
{
	struct machine *machine = kunit_kzalloc(test, sizeof(*machine), GFP_KERNEL);
	unsigned int i;

	if (!machine)
		return -ENOMEM;
	memset(&hw, 0, sizeof(hw));
	hw.variant = test->param_value;
	lbr_cs_format = hw.variant->format;
	/* Someone else's calls. */
	for (i = 0; i < lbr_cs_format.depth + 5; i++)
		hw_call(CODE - 1 - i, CODE - 1);

	lbr_cs_ring_init();
	lbr_cs_ring_reset(&machine->ring);
	machine->next_address = CODE;
	test->priv = machine;
	return 0;
}

static void random_tasks_keep_their_stacks(struct kunit *test)
{
	struct machine *machine = test->priv;
	struct rnd_state random;
	unsigned int slice;

	prandom_seed_state(&random, 20130604);
	for (slice = 0; slice < SLICES; slice++) {
		struct thread *thread = &machine->threads[prandom_u32_state(&random) % TASKS];
		unsigned int moves = prandom_u32_state(&random) % 4;

		lbr_cs_ring_restore(&machine->ring, &thread->stack);
		check(test, thread);
		while (moves--) {
			unsigned int reach = prandom_u32_state(&random) % 8 ? 4 : 50;

			unwind(thread, prandom_u32_state(&random) % reach);
			check(test, thread);
			call(machine, thread, prandom_u32_state(&random) % reach);
			check(test, thread);
		}
		KUNIT_ASSERT_TRUE(test, lbr_cs_ring_save(&machine->ring, &thread->stack));
	}
}

static void switch_touches_only_what_changed(struct kunit *test)
{
	struct machine *machine = test->priv;
	unsigned int slice;

	for (slice = 0; slice < 10; slice++) {
		struct thread *thread = &machine->threads[slice % 2];

		hw.accesses = 0;
		lbr_cs_ring_restore(&machine->ring, &thread->stack);
		unwind(thread, 1);
		call(machine, thread, slice < 2 ? 12 : 1);
		KUNIT_ASSERT_TRUE(test, lbr_cs_ring_save(&machine->ring, &thread->stack));
		/* A write and a check; the top, one call's two halves and a placeholder. */
		if (slice >= 4)
			KUNIT_EXPECT_LE(test, hw.accesses, 6);
	}
}

static void return_without_call_spares_live_entries(struct kunit *test)
{
	struct machine *machine = test->priv;
	struct thread *thread = machine->threads;

	lbr_cs_ring_restore(&machine->ring, &thread->stack);
	call(machine, thread, 5);
	lbr_cs_ring_save(&machine->ring, &thread->stack);
	lbr_cs_stack_push(&thread->stack, &(struct lbr_cs_call){}, 1);
	lbr_cs_ring_restore(&machine->ring, &thread->stack);

	call(machine, thread, 2);
	check(test, thread);
	unwind(thread, 2);
	hw_return();
	check(test, thread);
}

static void save_notices_a_stopped_ring(struct kunit *test)
{
	struct machine *machine = test->priv;

	lbr_cs_ring_restore(&machine->ring, &machine->threads->stack);
	hw.stopped = true;
	KUNIT_EXPECT_FALSE(test, lbr_cs_ring_save(&machine->ring, &machine->threads->stack));
}

static void kernel_addresses_are_never_read(struct kunit *test)
{
	struct machine *machine = test->priv;
	struct thread *thread = machine->threads;

	lbr_cs_ring_restore(&machine->ring, &thread->stack);
	hw_call(KERNEL_CODE, KERNEL_CODE);
	call(machine, thread, 3);
	check(test, thread);
}

static void sleep_costs_no_saved_call(struct kunit *test)
{
	struct machine *machine = test->priv;
	struct thread *thread = machine->threads;

	lbr_cs_ring_restore(&machine->ring, &thread->stack);
	call(machine, thread, 5);
	lbr_cs_ring_save(&machine->ring, &thread->stack);
	KUNIT_EXPECT_TRUE(test, lbr_cs_ring_is_intact(&machine->ring));

	memset(hw.entries, 0, sizeof(hw.entries));
	hw.top = 0;
	if (!lbr_cs_ring_is_intact(&machine->ring))
		lbr_cs_ring_reset(&machine->ring);
	lbr_cs_ring_restore(&machine->ring, &thread->stack);
	check(test, thread);
}

static void take_pebs_record(struct lbr_entry *record)
{
	unsigned int age;

	for (age = 0; age < lbr_cs_format.depth; age++)
		record[age] = *entry(hw.top, age);
}

/* Returned calls may be real or saved. Each is the true one, and a join is never wrong. */
static void random_skids_are_undone(struct kunit *test)
{
	struct lbr_entry *record = kunit_kzalloc(test, sizeof(hw.entries), GFP_KERNEL);
	struct machine *machine = test->priv;
	struct thread *thread = machine->threads;
	struct thread *then = thread + 1;
	unsigned int slice, age, joined = 0;
	struct lbr_cs_skid skid;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, record);
	prandom_seed_state(&random, 20190901);
	for (slice = 0; slice < SLICES; slice++) {
		unsigned int entered = prandom_u32_state(&random) % 4;
		unsigned int returned = prandom_u32_state(&random) % 4;

		lbr_cs_ring_restore(&machine->ring, &thread->stack);
		unwind(thread, prandom_u32_state(&random) % 20);
		call(machine, thread, prandom_u32_state(&random) % 20);
		take_pebs_record(record);
		*then = *thread;
		returned = min(returned, thread->depth);
		entered = min(entered, TRUE_DEPTH - thread->depth);
		unwind(thread, returned);
		call(machine, thread, entered);

		if (lbr_cs_ring_read_skid(&machine->ring, &thread->stack, record, 0, &skid)) {
			KUNIT_ASSERT_LE(test, skid.nr_returned, returned);
			for (age = 0; age < skid.nr_returned; age++)
				KUNIT_ASSERT_EQ(test, skid.returned[age].from,
						then->truth[then->depth - 1 - age].from);
			if (skid.is_joined) {
				KUNIT_ASSERT_EQ(test, skid.nr_returned, returned);
				KUNIT_ASSERT_EQ(test, skid.nr_entered, entered);
				joined++;
			}
		}
		KUNIT_ASSERT_TRUE(test, lbr_cs_ring_save(&machine->ring, &thread->stack));
	}
	KUNIT_EXPECT_GT(test, joined, SLICES * 3 / 4);
}

static void precise_call_is_not_yet_made(struct kunit *test)
{
	struct lbr_entry *record = kunit_kzalloc(test, sizeof(hw.entries), GFP_KERNEL);
	struct machine *machine = test->priv;
	struct thread *thread = machine->threads;
	struct lbr_cs_skid skid;

	KUNIT_ASSERT_NOT_NULL(test, record);
	lbr_cs_ring_restore(&machine->ring, &thread->stack);
	call(machine, thread, 3);
	take_pebs_record(record);
	KUNIT_ASSERT_TRUE(test, lbr_cs_ring_read_skid(&machine->ring, &thread->stack, record,
						      record->from, &skid));
	KUNIT_EXPECT_TRUE(test, skid.is_joined);
	KUNIT_EXPECT_EQ(test, skid.nr_returned, 0);
	KUNIT_EXPECT_EQ(test, skid.nr_entered, 1);
}

static struct kunit_case ring_cases[] = {
	KUNIT_CASE_PARAM(random_tasks_keep_their_stacks, variant_gen_params),
	KUNIT_CASE_PARAM(switch_touches_only_what_changed, variant_gen_params),
	KUNIT_CASE_PARAM(return_without_call_spares_live_entries, variant_gen_params),
	KUNIT_CASE_PARAM(save_notices_a_stopped_ring, variant_gen_params),
	KUNIT_CASE_PARAM(kernel_addresses_are_never_read, variant_gen_params),
	KUNIT_CASE_PARAM(sleep_costs_no_saved_call, variant_gen_params),
	KUNIT_CASE_PARAM(random_skids_are_undone, variant_gen_params),
	KUNIT_CASE_PARAM(precise_call_is_not_yet_made, variant_gen_params),
	{}
};

static struct kunit_suite ring_suite = {
	.name = "lbr_callstack_ring",
	.init = power_on,
	.test_cases = ring_cases,
};

kunit_test_suite(ring_suite);

MODULE_DESCRIPTION("KUnit tests of lbr_callstack's ring logic");
MODULE_LICENSE("GPL");
