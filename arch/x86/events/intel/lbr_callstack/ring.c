// SPDX-License-Identifier: GPL-2.0
/*
 * A task's stack, moved in and out of this CPU's ring.
 *
 * Saved calls never go back into the registers. Numbered placeholders stand in
 * for them, and stay there from one task to the next. From the newest entry on,
 * the ring always holds
 *
 *	real calls | placeholders n, n - 1, ... | zeroes
 *
 * The first placeholder's number tells how many saved calls have returned. So
 * a save reads only the real calls, and a restore overwrites only those.
 */
#include <linux/limits.h>

#include "registers.h"
#include "ring.h"
#include "xstate.h"

/* Placeholders lie in the first page, where no code does. */
#define PLACEHOLDER_BASE	0x100
#define PLACEHOLDER_LAST	(PLACEHOLDER_BASE + U8_MAX)

/* The ring's changes since a restore. */
struct changes {
	unsigned int top;
	unsigned int calls;
	/* The FROM below the calls: a placeholder, unless all are gone. */
	u64 below;
};

static u64 placeholder(u8 number)
{
	return PLACEHOLDER_BASE + number;
}

static bool is_placeholder(u64 from)
{
	return from >= PLACEHOLDER_BASE && from <= PLACEHOLDER_LAST;
}

static bool is_call(u64 from)
{
	return from > PLACEHOLDER_LAST && from < TASK_SIZE_MAX;
}

/* Without a placeholder the saved calls cannot be lined up, and all count as gone. */
static unsigned int returns(const struct lbr_cs_ring *ring, const struct changes *changes)
{
	if (!is_placeholder(changes->below))
		return LBR_CS_MAX_CALLS;
	return (u8)(placeholder(ring->number) - changes->below);
}

static struct changes read_registers(struct lbr_cs_call *calls)
{
	struct changes changes = { .top = lbr_cs_hw_top() };

	for (; changes.calls < lbr_cs_format.depth; changes.calls++) {
		changes.below = lbr_cs_hw_from(changes.top, changes.calls);
		if (!is_call(changes.below))
			break;
		calls[changes.calls].from = changes.below;
		calls[changes.calls].to = lbr_cs_hw_to(changes.top, changes.calls);
	}
	return changes;
}

static bool save_by_xsaves(const struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	const struct lbr_entry *entries = lbr_cs_xstate_save();
	struct changes changes = {};
	unsigned int age;

	if (!entries)
		return false;
	for (; changes.calls < lbr_cs_format.depth; changes.calls++) {
		changes.below = entries[changes.calls].from;
		if (!is_call(changes.below))
			break;
	}
	lbr_cs_stack_pop(stack, returns(ring, &changes));
	for (age = changes.calls; age--;)
		lbr_cs_stack_push(stack,
				  (struct lbr_cs_call){ entries[age].from, entries[age].to });
	return true;
}

static bool save_by_registers(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	struct lbr_cs_call *calls = ring->new_calls;
	struct changes changes = read_registers(calls);
	unsigned int gone = returns(ring, &changes);
	unsigned int age;

	/* Kernel branches: the filter was lost. */
	if (changes.below >= TASK_SIZE_MAX)
		return false;
	/* A ring that moved was recording. If it stopped since, the next save tells. */
	if (!changes.calls && (!gone || !changes.below) && !lbr_cs_hw_is_recording())
		return false;

	lbr_cs_stack_pop(stack, gone);
	for (age = changes.calls; age--;)
		lbr_cs_stack_push(stack, calls[age]);

	ring->top = changes.top;
	ring->newest = changes.calls ? calls[0].from : changes.below;
	ring->number += changes.calls - gone;
	ring->real = changes.calls;
	ring->filled = min(ring->filled - min(gone, ring->filled) + changes.calls,
			   lbr_cs_format.depth);
	return true;
}

bool lbr_cs_ring_save(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	return lbr_cs_format.xsaves ? save_by_xsaves(ring, stack) : save_by_registers(ring, stack);
}

unsigned int lbr_cs_ring_read(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			      struct lbr_cs_call *calls)
{
	struct changes changes = read_registers(calls);

	return lbr_cs_stack_read(stack, returns(ring, &changes), calls, changes.calls);
}

static void write_placeholder(const struct lbr_cs_ring *ring, unsigned int age)
{
	lbr_cs_hw_set_from(ring->top, age, placeholder(ring->number - age));
}

void lbr_cs_ring_restore(struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack)
{
	/* One more than the stack holds, so that returning from all still leaves a number. */
	unsigned int needed = min(stack->depth + 1, lbr_cs_format.depth);
	unsigned int age;

	if (lbr_cs_format.xsaves) {
		lbr_cs_xstate_restore();
		ring->number = U8_MAX;
		return;
	}

	for (age = 0; age < ring->real; age++)
		write_placeholder(ring, age);

	/* Zeroes gather at the old end: fill from there until a placeholder is met. */
	for (age = needed; age-- > ring->real;) {
		if (age < ring->filled && lbr_cs_hw_from(ring->top, age))
			break;
		write_placeholder(ring, age);
	}
	ring->filled = max(ring->filled, needed);
}

bool lbr_cs_ring_is_intact(const struct lbr_cs_ring *ring)
{
	/* XRSTORS writes all there is to lose. */
	if (lbr_cs_format.xsaves)
		return true;
	return ring->newest && lbr_cs_hw_from(ring->top, 0) == ring->newest;
}

void lbr_cs_ring_reset(struct lbr_cs_ring *ring)
{
	lbr_cs_hw_set_filter(LBR_CS_USER_CALLS);
	ring->top = lbr_cs_hw_top();
	/* Setting the filter has zeroed an architectural ring. */
	ring->real = lbr_cs_format.arch ? 0 : lbr_cs_format.depth;
	ring->filled = ring->real;
}

void lbr_cs_ring_init(void)
{
	lbr_cs_xstate_prepare(placeholder(U8_MAX));
}
