// SPDX-License-Identifier: GPL-2.0
/* owner.c against a ring that only notes who has it: each transition, then random runs. */
#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/prandom.h>

#include "lbr/owner.c"

#define STEPS	20000

DEFINE_PER_CPU(unsigned long [LBR_CS_NR_COUNTERS], lbr_cs_counters);

static struct {
	bool recording;
	/* It has our filter and placeholders. */
	bool prepared;
	/* It holds something of ours, which a foreign user must not find. */
	bool dirty;
	/* A foreign user has it, so any write is a fault. */
	bool foreign;
	const struct lbr_cs_stack *stands_for;
	unsigned int accesses;
} hw;

static struct lbr_cs_owner owner;
static struct lbr_cs_stack first, second;

static void hw_write(void)
{
	hw.accesses++;
	if (hw.foreign)
		kunit_fail_current_test("wrote to a ring that another has");
	/* An NMI could come at any write. */
	if (owner.restored)
		kunit_fail_current_test("changed the ring while NMIs trust it");
}

bool lbr_cs_hw_is_recording(void)
{
	hw.accesses++;
	return hw.recording;
}

bool lbr_cs_hw_start(enum lbr_cs_privilege privilege)
{
	if (lbr_cs_hw_is_recording())
		return false;
	if (hw.foreign)
		kunit_fail_current_test("started a ring that another has");
	hw.recording = true;
	return true;
}

void lbr_cs_hw_stop(void)
{
	hw_write();
	hw.recording = false;
}

void lbr_cs_hw_wipe(void)
{
	hw_write();
	hw.prepared = false;
	hw.dirty = false;
}

void lbr_cs_ring_reset(struct lbr_cs_ring *ring)
{
	hw_write();
	hw.prepared = true;
	hw.dirty = true;
}

bool lbr_cs_ring_is_intact(const struct lbr_cs_ring *ring)
{
	hw.accesses++;
	return hw.prepared;
}

void lbr_cs_ring_restore(struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack)
{
	hw_write();
	if (!hw.prepared)
		kunit_fail_current_test("restored into a ring that needs a reset");
	hw.stands_for = stack;
}

bool lbr_cs_ring_save(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	if (hw.stands_for != stack)
		kunit_fail_current_test("gave a task the calls of another");
	hw.stands_for = NULL;
	return lbr_cs_hw_is_recording();
}

static void run(struct lbr_cs_stack *stack)
{
	lbr_cs_owner_switch(&owner, stack, false, false);
}

static void run_kernel_thread(void)
{
	lbr_cs_owner_switch(&owner, NULL, true, false);
}

static void refresh(void)
{
	lbr_cs_owner_refresh(&owner, owner.stack, false, NULL);
}

static void sleep_deeply(void)
{
	hw.prepared = false;
	hw.dirty = false;
}

static void expect_ring(struct kunit *test, enum lbr_cs_hold hold, const struct lbr_cs_stack *stack)
{
	KUNIT_EXPECT_EQ(test, owner.hold, hold);
	KUNIT_EXPECT_EQ(test, hw.recording, hold == LBR_CS_RECORDING);
	KUNIT_EXPECT_EQ(test, owner.restored, !!stack);
	if (stack)
		KUNIT_EXPECT_TRUE(test, hw.stands_for == stack);
}

static void untracked_tasks_touch_nothing(struct kunit *test)
{
	run(&first);
	run(NULL);
	expect_ring(test, LBR_CS_PAUSED, NULL);

	hw.accesses = 0;
	run(NULL);
	run_kernel_thread();
	run(NULL);
	KUNIT_EXPECT_EQ(test, hw.accesses, 0);
}

static void tracked_tasks_take_turns(struct kunit *test)
{
	run(&first);
	expect_ring(test, LBR_CS_RECORDING, &first);
	run(&second);
	expect_ring(test, LBR_CS_RECORDING, &second);
	run_kernel_thread();
	expect_ring(test, LBR_CS_RECORDING, NULL);
	KUNIT_EXPECT_EQ(test, first.depth, 1);
	KUNIT_EXPECT_EQ(test, second.depth, 1);
}

static void sleep_costs_the_ring_but_no_calls(struct kunit *test)
{
	run(&first);
	run_kernel_thread();
	sleep_deeply();
	run(&first);
	expect_ring(test, LBR_CS_RECORDING, &first);
	KUNIT_EXPECT_EQ(test, first.depth, 1);
}

static void foreign_event_gets_an_empty_ring(struct kunit *test)
{
	run(&first);
	lbr_cs_owner_foreign_event_comes(&owner);
	expect_ring(test, LBR_CS_RELEASED, NULL);
	KUNIT_EXPECT_FALSE(test, hw.dirty);
	KUNIT_EXPECT_TRUE(test, lbr_cs_owner_is_displaced(&owner));

	lbr_cs_owner_foreign_event_goes(&owner);
	expect_ring(test, LBR_CS_RELEASED, NULL);
	refresh();
	expect_ring(test, LBR_CS_RECORDING, &first);
	KUNIT_EXPECT_EQ(test, first.depth, 0);
}

static void older_user_is_left_alone(struct kunit *test)
{
	hw.recording = true;
	hw.foreign = true;
	run(&first);
	KUNIT_EXPECT_TRUE(test, lbr_cs_owner_is_displaced(&owner));

	hw.recording = false;
	hw.foreign = false;
	lbr_cs_owner_foreign_event_goes(&owner);
	run(&second);
	expect_ring(test, LBR_CS_RECORDING, &second);
}

static void reservation_takes_the_ring(struct kunit *test)
{
	run(&first);
	lbr_cs_rings_reserved = 1;
	refresh();
	expect_ring(test, LBR_CS_RELEASED, NULL);
	lbr_cs_rings_reserved = 0;
	refresh();
	expect_ring(test, LBR_CS_RECORDING, &first);
}

static void guest_is_not_recorded(struct kunit *test)
{
	run(&first);
	lbr_cs_owner_switch(&owner, &second, false, true);
	expect_ring(test, LBR_CS_PAUSED, NULL);
	KUNIT_EXPECT_FALSE(test, lbr_cs_owner_may_record(&owner));
	run(&first);
	KUNIT_EXPECT_EQ(test, first.depth, 1);
	KUNIT_EXPECT_EQ(test, second.depth, 0);
}

static void debug_trap_keeps_the_calls_and_a_silent_stop_does_not(struct kunit *test)
{
	run(&first);
	hw.recording = false;
	lbr_cs_owner_after_debug_trap(&owner);
	refresh();
	KUNIT_EXPECT_EQ(test, first.depth, 1);

	hw.recording = false;
	KUNIT_EXPECT_FALSE(test, lbr_cs_owner_is_recording(&owner));
	refresh();
	expect_ring(test, LBR_CS_RECORDING, &first);
	KUNIT_EXPECT_EQ(test, first.depth, 0);
}

static void stopping_leaves_nothing(struct kunit *test)
{
	run(&first);
	run_kernel_thread();
	lbr_cs_owner_stop(&owner);
	run(&first);
	expect_ring(test, LBR_CS_RELEASED, NULL);
	KUNIT_EXPECT_FALSE(test, hw.dirty);
}

static void toggle_foreign_event(struct kunit *test)
{
	if (hw.foreign) {
		hw.foreign = false;
		hw.recording = false;
		lbr_cs_owner_foreign_event_goes(&owner);
		return;
	}
	lbr_cs_owner_foreign_event_comes(&owner);
	KUNIT_ASSERT_FALSE(test, hw.recording || hw.dirty);
	hw.foreign = true;
	hw.recording = true;
}

/* The simulated ring fails the test at any wrong access. */
static void any_order_keeps_the_rules(struct kunit *test)
{
	struct lbr_cs_stack *const stacks[] = { &first, &second, NULL };
	unsigned int step, restores = 0;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (step = 0; step < STEPS; step++) {
		u32 choice = prandom_u32_state(&random) % 32;

		if (choice < 20) {
			lbr_cs_owner_switch(&owner, stacks[choice % 3], false, choice >= 18);
			if (owner.stack && lbr_cs_owner_may_record(&owner))
				KUNIT_ASSERT_TRUE(test, owner.restored);
		} else if (choice < 26) {
			run_kernel_thread();
			if (choice % 2)
				sleep_deeply();
		} else if (choice < 28 || (choice == 28 && hw.foreign)) {
			toggle_foreign_event(test);
		} else if (choice == 28) {
			lbr_cs_owner_after_debug_trap(&owner);
		} else {
			lbr_cs_rings_reserved = choice == 31;
			refresh();
		}

		restores += owner.restored;
		if (owner.restored)
			KUNIT_ASSERT_TRUE(test, hw.recording && hw.stands_for == owner.stack);
		if (lbr_cs_owner_is_displaced(&owner))
			KUNIT_ASSERT_EQ(test, owner.hold, LBR_CS_RELEASED);
	}
	KUNIT_EXPECT_GT(test, restores, STEPS / 10);
}

static int start(struct kunit *test)
{
	memset(&hw, 0, sizeof(hw));
	lbr_cs_rings_reserved = 0;
	first.depth = 1;
	second.depth = 1;
	lbr_cs_owner_start(&owner);
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(untracked_tasks_touch_nothing),
	KUNIT_CASE(tracked_tasks_take_turns),
	KUNIT_CASE(sleep_costs_the_ring_but_no_calls),
	KUNIT_CASE(foreign_event_gets_an_empty_ring),
	KUNIT_CASE(older_user_is_left_alone),
	KUNIT_CASE(reservation_takes_the_ring),
	KUNIT_CASE(guest_is_not_recorded),
	KUNIT_CASE(debug_trap_keeps_the_calls_and_a_silent_stop_does_not),
	KUNIT_CASE(stopping_leaves_nothing),
	KUNIT_CASE(any_order_keeps_the_rules),
	{}
};

static struct kunit_suite suite = {
	.name = "lbr_callstack_owner",
	.init = start,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for who owns the ring in lbr_callstack");
MODULE_LICENSE("GPL");
