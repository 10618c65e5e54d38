// SPDX-License-Identifier: GPL-2.0
/* Hooks on functions of this file: found or not, firing or not, watching and replacing. */
#include <kunit/test.h>

#include "compat.h"
#include "glue/hook_set.h"

static int seen;

static noinline __used int lbr_cs_test_called(int value)
{
	OPTIMIZER_HIDE_VAR(value);
	return value + 1;
}

/* As if it had been inlined where it matters. */
static noinline __used int lbr_cs_test_bypassed(int value)
{
	OPTIMIZER_HIDE_VAR(value);
	return value + 2;
}

/* The compiler must not know what a call does, since a hook may change that. */
static int call(int (*function)(int value), int value)
{
	OPTIMIZER_HIDE_VAR(function);
	return function(value);
}

static int negate(int value)
{
	return -value;
}

static void *watch(struct ftrace_regs *regs)
{
	seen = ftrace_regs_get_argument(regs, 0);
	return NULL;
}

static void *replace(struct ftrace_regs *regs)
{
	return negate;
}

static struct lbr_cs_hook hooks[3];
static struct lbr_cs_hook_set set;

static void missing_function_hides_no_other(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, hooks[0].ip, 0);
	KUNIT_EXPECT_NE(test, hooks[1].ip, 0);
	KUNIT_EXPECT_NE(test, hooks[2].ip, 0);
}

static int provoke(void)
{
	return call(lbr_cs_test_called, 6) - 7;
}

static void try_finds_the_silent_hook(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, lbr_cs_hook_set_try(&set, provoke), 0);
	KUNIT_EXPECT_TRUE(test, hooks[1].fired);
	KUNIT_EXPECT_FALSE(test, hooks[2].fired);
	KUNIT_EXPECT_EQ(test, seen, 0);
}

static void each_function_gets_its_own_handler(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, lbr_cs_hook_set_register(&set), 0);
	KUNIT_EXPECT_EQ(test, call(lbr_cs_test_called, 6), 7);
	KUNIT_EXPECT_EQ(test, call(lbr_cs_test_bypassed, 8), -8);
	KUNIT_EXPECT_EQ(test, seen, 6);
	unregister_ftrace_function(&set.ops);
	KUNIT_EXPECT_EQ(test, call(lbr_cs_test_bypassed, 8), 10);
}

static int start_hooks(struct kunit *test)
{
	seen = 0;
	hooks[0] = (struct lbr_cs_hook){ "lbr_cs_test_missing", watch };
	hooks[1] = (struct lbr_cs_hook){ "lbr_cs_test_called", watch };
	hooks[2] = (struct lbr_cs_hook){ "lbr_cs_test_bypassed", replace };
	set = (struct lbr_cs_hook_set){ .ops.flags = FTRACE_OPS_FL_IPMODIFY };
	return lbr_cs_hooks_resolve(hooks, ARRAY_SIZE(hooks)) ?:
	       lbr_cs_hook_set_add(&set, &hooks[1]) ?: lbr_cs_hook_set_add(&set, &hooks[2]);
}

static void stop_hooks(struct kunit *test)
{
	ftrace_free_filter(&set.ops);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(missing_function_hides_no_other),
	KUNIT_CASE(try_finds_the_silent_hook),
	KUNIT_CASE(each_function_gets_its_own_handler),
	{}
};

static struct kunit_suite suite = {
	.name = "lbr_callstack_hooks",
	.init = start_hooks,
	.exit = stop_hooks,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for the hooks and the deferred work of lbr_callstack");
MODULE_LICENSE("GPL");
