// SPDX-License-Identifier: GPL-2.0
/* Deferred work: it runs, it is paced, and it ends however it is asked for again. */
#include <kunit/test.h>
#include <linux/delay.h>

#include "deferred.h"

/* Far longer than a series of echoes takes. */
#define QUIET_JIFFIES	(4 * LBR_CS_DEFERRED_ECHOES)
#define PATIENCE	(10 * HZ)

static struct lbr_cs_deferred deferred;
static atomic_t runs;
static bool asks_again;

static void count_run(struct lbr_cs_deferred *self)
{
	if (READ_ONCE(asks_again))
		lbr_cs_defer(self);
	atomic_inc(&runs);
}

static const bool in_irq[] = { false, true };

static void describe_kind(const bool *irq, char *description)
{
	strscpy(description, *irq ? "in an interrupt" : "in a worker", KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(kind, in_irq, describe_kind);

static void wait_for_runs(struct kunit *test, int count)
{
	unsigned long deadline = jiffies + PATIENCE;

	while (atomic_read(&runs) < count) {
		KUNIT_ASSERT_TRUE(test, time_before(jiffies, deadline));
		cond_resched();
	}
}

static void work_that_asks_for_itself_ends(struct kunit *test)
{
	asks_again = true;
	KUNIT_EXPECT_TRUE(test, lbr_cs_defer(&deferred));
	wait_for_runs(test, 1 + LBR_CS_DEFERRED_ECHOES);
	schedule_timeout_uninterruptible(QUIET_JIFFIES);
	KUNIT_EXPECT_EQ(test, atomic_read(&runs), 1 + LBR_CS_DEFERRED_ECHOES);

	/* A request from elsewhere is heard again. */
	WRITE_ONCE(asks_again, false);
	KUNIT_EXPECT_TRUE(test, lbr_cs_defer(&deferred));
	wait_for_runs(test, 2 + LBR_CS_DEFERRED_ECHOES);
}

/* As from a probe on the switch away from the worker. A stall of this thread starts anew. */
static void request_after_each_run_is_refused_in_the_end(struct kunit *test)
{
	int asked = 0;

	while (lbr_cs_defer(&deferred)) {
		KUNIT_ASSERT_LT(test, asked, 20 * LBR_CS_DEFERRED_ECHOES);
		wait_for_runs(test, ++asked);
	}
	KUNIT_EXPECT_GT(test, asked, LBR_CS_DEFERRED_ECHOES);

	lbr_cs_defer_reliably(&deferred);
	wait_for_runs(test, asked + 1);
}

static void past_the_burst_one_run_a_jiffy(struct kunit *test)
{
	unsigned long start = jiffies;
	int count;

	while (jiffies - start < QUIET_JIFFIES) {
		lbr_cs_defer_reliably(&deferred);
		cond_resched();
	}
	count = atomic_read(&runs);
	KUNIT_EXPECT_GT(test, count, LBR_CS_DEFERRED_BURST);
	KUNIT_EXPECT_LE(test, count, LBR_CS_DEFERRED_BURST + 1 + (int)(jiffies - start));
}

static int start_deferred(struct kunit *test)
{
	atomic_set(&runs, 0);
	asks_again = false;
	if (*(const bool *)test->param_value)
		lbr_cs_deferred_init_irq(&deferred, count_run);
	else
		lbr_cs_deferred_init(&deferred, system_highpri_wq, count_run);
	return 0;
}

static void stop_deferred(struct kunit *test)
{
	WRITE_ONCE(asks_again, false);
	schedule_timeout_uninterruptible(2);
	lbr_cs_deferred_cancel(&deferred);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(work_that_asks_for_itself_ends, kind_gen_params),
	KUNIT_CASE_PARAM(request_after_each_run_is_refused_in_the_end, kind_gen_params),
	KUNIT_CASE_PARAM(past_the_burst_one_run_a_jiffy, kind_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "lbr_callstack_deferred",
	.init = start_deferred,
	.exit = stop_deferred,
	.test_cases = cases,
};

kunit_test_suite(suite);
