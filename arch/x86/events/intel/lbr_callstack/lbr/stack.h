/* SPDX-License-Identifier: GPL-2.0 */
/* A task's saved calls: the newest LBR_CS_MAX_CALLS, in a circular buffer. */
#ifndef LBR_CS_STACK_H
#define LBR_CS_STACK_H

#include <linux/minmax.h>

#include "unwind/call.h"

/*
 * calls[top] is the newest of "depth" calls. One whose "from" is 0 is a dummy. It is there
 * to be popped by a return that no call preceded, such as a signal handler's.
 */
struct lbr_cs_stack {
	unsigned int top;
	unsigned int depth;
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
};

static inline void lbr_cs_stack_forget(struct lbr_cs_stack *stack)
{
	stack->depth = 0;
}

static inline struct lbr_cs_call *lbr_cs_stack_at(struct lbr_cs_stack *stack, unsigned int age)
{
	return &stack->calls[(stack->top + age) % LBR_CS_MAX_CALLS];
}

/* The caller fills in the @count new calls. */
static inline void lbr_cs_stack_grow(struct lbr_cs_stack *stack, unsigned int count)
{
	stack->top -= count;
	stack->depth = min_t(unsigned int, stack->depth + count, LBR_CS_MAX_CALLS);
}

/* @calls are newest first. */
static inline void lbr_cs_stack_push(struct lbr_cs_stack *stack, const struct lbr_cs_call *calls,
				     unsigned int count)
{
	unsigned int age;

	lbr_cs_stack_grow(stack, count);
	for (age = 0; age < count; age++)
		*lbr_cs_stack_at(stack, age) = calls[age];
}

static inline void lbr_cs_stack_pop(struct lbr_cs_stack *stack, unsigned int count)
{
	stack->top += count;
	stack->depth -= min(count, stack->depth);
}

/*
 * Append the calls of @stack, without dummies and without its @skip newest, to the @nr that
 * @calls holds. Return the new number, at most LBR_CS_MAX_CALLS.
 */
static inline unsigned int lbr_cs_stack_read(const struct lbr_cs_stack *stack, unsigned int skip,
					     struct lbr_cs_call *calls, unsigned int nr)
{
	unsigned int age;

	for (age = skip; age < stack->depth && nr < LBR_CS_MAX_CALLS; age++) {
		calls[nr] = stack->calls[(stack->top + age) % LBR_CS_MAX_CALLS];
		if (calls[nr].from)
			nr++;
	}
	return nr;
}

#endif
