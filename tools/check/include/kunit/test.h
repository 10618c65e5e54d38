/* SPDX-License-Identifier: GPL-2.0 */
/* The part of KUnit's interface that the module's suites use, for a host program. */
#ifndef CHECK_KUNIT_TEST_H
#define CHECK_KUNIT_TEST_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>

#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

/* In the kernel, these come with KUnit's header. */
#define MODULE_DESCRIPTION(text)	_Static_assert(true, text)
#define MODULE_LICENSE(text)		_Static_assert(true, text)
#define strscpy(to, from, size)		snprintf(to, size, "%s", from)

#define KUNIT_PARAM_DESC_SIZE	128

struct kunit {
	void *priv;
	const void *param_value;
};

struct kunit_case {
	const char *name;
	void (*run_case)(struct kunit *test);
	/* Describe and return the parameter after @previous, or return NULL after the last. */
	const void *(*generate_params)(const void *previous, char *description);
};

struct kunit_suite {
	const char *name;
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
};

#define KUNIT_CASE(function)			{ #function, function }
#define KUNIT_CASE_SLOW(function)		KUNIT_CASE(function)
#define KUNIT_CASE_PARAM(function, generator)	{ #function, function, generator }

#define KUNIT_ARRAY_PARAM(name, array, describe)					\
	static const void *name##_gen_params(const void *previous, char *description)	\
	{										\
		typeof(&(array)[0]) next = previous ? (typeof(next))previous + 1 : (array); \
		void (*callback)(typeof(next), char *) = describe;			\
											\
		if (next == (array) + ARRAY_SIZE(array))				\
			return NULL;							\
		if (callback)								\
			callback(next, description);					\
		return next;								\
	}

/* The linker gathers the suites of all files into one array. */
extern struct kunit_suite *__start_suites[], *__stop_suites[];

#define kunit_test_suite(suite)	\
	static struct kunit_suite *suite##_entry __attribute__((used, section("suites"))) = &(suite)

/* Each case runs in a process of its own, whose exit frees these. */
#define kunit_kmalloc(test, size, flags)	kmalloc(size, flags)
#define kunit_kzalloc(test, size, flags)	kzalloc(size, flags)
#define kunit_kcalloc(test, nr, size, flags)	calloc(nr, size)
#define kunit_kfree(test, pointer)		free(pointer)

void kunit_print(const char *format, ...);
void kunit_fail(const char *file, int line, const char *format, ...);
/* End a case that has failed an assertion. */
_Noreturn void kunit_abort(void);

#define kunit_info(test, ...)		kunit_print(__VA_ARGS__)
#define kunit_fail_current_test(...)	kunit_fail(__FILE__, __LINE__, __VA_ARGS__)
#define KUNIT_FAIL(test, ...)		kunit_fail_current_test(__VA_ARGS__)

/* Fail unless @left @operator @right. The rest is a message, as for printf(). */
#define KUNIT_COMPARE(fatal, test, left, operator, right, ...) do {			\
	const typeof(left) left_value = (left);						\
	const typeof(right) right_value = (right);					\
											\
	(void)(test);									\
	if (left_value operator right_value)						\
		break;									\
	kunit_fail_current_test("expected %s, but the two are %#llx and %#llx",		\
				#left " " #operator " " #right,				\
				(u64)(uintptr_t)left_value, (u64)(uintptr_t)right_value); \
	kunit_print("" __VA_ARGS__);							\
	if (fatal)									\
		kunit_abort();								\
} while (0)

#define KUNIT_EXPECT_EQ(test, a, b, ...)	KUNIT_COMPARE(false, test, a, ==, b, __VA_ARGS__)
#define KUNIT_EXPECT_NE(test, a, b, ...)	KUNIT_COMPARE(false, test, a, !=, b, __VA_ARGS__)
#define KUNIT_EXPECT_LT(test, a, b, ...)	KUNIT_COMPARE(false, test, a, <, b, __VA_ARGS__)
#define KUNIT_EXPECT_LE(test, a, b, ...)	KUNIT_COMPARE(false, test, a, <=, b, __VA_ARGS__)
#define KUNIT_EXPECT_GT(test, a, b, ...)	KUNIT_COMPARE(false, test, a, >, b, __VA_ARGS__)
#define KUNIT_EXPECT_GE(test, a, b, ...)	KUNIT_COMPARE(false, test, a, >=, b, __VA_ARGS__)
#define KUNIT_ASSERT_EQ(test, a, b, ...)	KUNIT_COMPARE(true, test, a, ==, b, __VA_ARGS__)
#define KUNIT_ASSERT_NE(test, a, b, ...)	KUNIT_COMPARE(true, test, a, !=, b, __VA_ARGS__)
#define KUNIT_ASSERT_LT(test, a, b, ...)	KUNIT_COMPARE(true, test, a, <, b, __VA_ARGS__)
#define KUNIT_ASSERT_LE(test, a, b, ...)	KUNIT_COMPARE(true, test, a, <=, b, __VA_ARGS__)
#define KUNIT_ASSERT_GT(test, a, b, ...)	KUNIT_COMPARE(true, test, a, >, b, __VA_ARGS__)
#define KUNIT_ASSERT_GE(test, a, b, ...)	KUNIT_COMPARE(true, test, a, >=, b, __VA_ARGS__)

#define KUNIT_EXPECT_TRUE(test, a, ...)		KUNIT_EXPECT_EQ(test, !!(a), 1, __VA_ARGS__)
#define KUNIT_EXPECT_FALSE(test, a, ...)	KUNIT_EXPECT_EQ(test, !!(a), 0, __VA_ARGS__)
#define KUNIT_ASSERT_TRUE(test, a, ...)		KUNIT_ASSERT_EQ(test, !!(a), 1, __VA_ARGS__)
#define KUNIT_ASSERT_FALSE(test, a, ...)	KUNIT_ASSERT_EQ(test, !!(a), 0, __VA_ARGS__)

#define KUNIT_EXPECT_NULL	KUNIT_EXPECT_FALSE
#define KUNIT_EXPECT_NOT_NULL	KUNIT_EXPECT_TRUE
#define KUNIT_EXPECT_PTR_EQ	KUNIT_EXPECT_EQ
#define KUNIT_EXPECT_PTR_NE	KUNIT_EXPECT_NE
#define KUNIT_ASSERT_NULL	KUNIT_ASSERT_FALSE
#define KUNIT_ASSERT_NOT_NULL	KUNIT_ASSERT_TRUE
#define KUNIT_ASSERT_PTR_EQ	KUNIT_ASSERT_EQ
#define KUNIT_ASSERT_PTR_NE	KUNIT_ASSERT_NE

#define KUNIT_EXPECT_EQ_MSG	KUNIT_EXPECT_EQ
#define KUNIT_EXPECT_NE_MSG	KUNIT_EXPECT_NE
#define KUNIT_EXPECT_LT_MSG	KUNIT_EXPECT_LT
#define KUNIT_EXPECT_LE_MSG	KUNIT_EXPECT_LE
#define KUNIT_EXPECT_GT_MSG	KUNIT_EXPECT_GT
#define KUNIT_EXPECT_GE_MSG	KUNIT_EXPECT_GE
#define KUNIT_EXPECT_TRUE_MSG	KUNIT_EXPECT_TRUE
#define KUNIT_EXPECT_FALSE_MSG	KUNIT_EXPECT_FALSE
#define KUNIT_ASSERT_EQ_MSG	KUNIT_ASSERT_EQ
#define KUNIT_ASSERT_NE_MSG	KUNIT_ASSERT_NE
#define KUNIT_ASSERT_LT_MSG	KUNIT_ASSERT_LT
#define KUNIT_ASSERT_LE_MSG	KUNIT_ASSERT_LE
#define KUNIT_ASSERT_GT_MSG	KUNIT_ASSERT_GT
#define KUNIT_ASSERT_GE_MSG	KUNIT_ASSERT_GE
#define KUNIT_ASSERT_TRUE_MSG	KUNIT_ASSERT_TRUE
#define KUNIT_ASSERT_FALSE_MSG	KUNIT_ASSERT_FALSE

#endif
