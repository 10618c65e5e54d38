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

#include "lbr/entries.h"
#include "lbr/ring.h"
#include "lbr/skid.h"
#include "lbr/xstate.h"

/* Placeholders lie in the first page, where no code does. */
#define PLACEHOLDER_BASE	0x100
#define PLACEHOLDER_LAST	(PLACEHOLDER_BASE + U8_MAX)

/* How the ring has changed since a restore: "calls" real calls lie on the placeholders. */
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

/* The limit is that of 5-level paging. It serves 4 levels too, since no code lies between. */
static bool is_user(u64 from)
{
	return from < BIT_ULL(56);
}

static bool is_call(u64 from)
{
	return from > PLACEHOLDER_LAST && is_user(from);
}

/*
 * How many of the saved calls have returned since the restore. If no placeholder is left
 * there is no telling, so all count as returned.
 */
static unsigned int returns(const struct lbr_cs_ring *ring, const struct changes *changes)
{
	if (!is_placeholder(changes->below))
		return LBR_CS_MAX_CALLS;
	return (u8)(placeholder(ring->number) - changes->below);
}

static __always_inline struct changes read_registers(struct lbr_cs_call *calls)
{
	struct changes changes = { .top = lbr_cs_read_top() };
	struct lbr_cs_entries entries = lbr_cs_entries(changes.top);
	unsigned int depth = lbr_cs_format.depth;

	for (; changes.calls < depth; changes.calls++, calls++) {
		changes.below = lbr_cs_read_from(&entries, changes.calls);
		if (!is_call(changes.below))
			break;
		calls->from = changes.below;
		calls->to = lbr_cs_read_to(&entries, changes.calls);
	}
	return changes;
}

/* Real calls come first, so a binary search finds their end. */
static struct changes find_changes(const struct lbr_entry *entries)
{
	unsigned int calls = 0, depth = lbr_cs_format.depth, step;

#pragma GCC unroll 6
	for (step = LBR_CS_MAX_CALLS; step; step /= 2)
		if (calls + step <= depth && entries[calls + step - 1].from > PLACEHOLDER_LAST)
			calls += step;
	return (struct changes){ .calls = calls, .below = calls < depth ? entries[calls].from : 0 };
}

/* XRSTORS wrote the user-only filter together with the entries, so none is the kernel's. */
static bool save_by_xsaves(const struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	const struct lbr_entry *entries = lbr_cs_xstate_save();
	struct changes changes;
	unsigned int age;

	if (!entries)
		return false;
	changes = find_changes(entries);
	lbr_cs_stack_pop(stack, returns(ring, &changes));
	lbr_cs_stack_grow(stack, changes.calls);

	/* Copy in at most two runs, since the stack wraps around. */
	for (age = 0; age < changes.calls;) {
		struct lbr_cs_call *call = lbr_cs_stack_at(stack, age);
		unsigned int end = min_t(unsigned int, changes.calls,
					 age + (stack->calls + LBR_CS_MAX_CALLS - call));

#pragma GCC unroll 4
		for (; age < end; age++)
			*call++ = (struct lbr_cs_call){ entries[age].from, entries[age].to };
	}
	return true;
}

static noinline bool save_by_registers(struct lbr_cs_ring *ring, struct lbr_cs_stack *stack)
{
	struct lbr_cs_call *calls = ring->new_calls;
	struct changes changes = read_registers(calls);
	unsigned int gone = returns(ring, &changes);

	/* A kernel address shows that something, such as a deep C-state, reset the filter. */
	if (!is_user(changes.below))
		return false;
	/*
	 * Reading the enable bit costs an MSR access, so do it only if the ring looks unchanged.
	 * A ring that changed and then stopped is caught by the next save.
	 */
	if (!changes.calls && (!gone || !changes.below) && !lbr_cs_hw_is_recording())
		return false;

	lbr_cs_stack_pop(stack, gone);
	lbr_cs_stack_push(stack, calls, changes.calls);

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

/* Stop after the first placeholder: its number is enough to align two rings. */
static void read_sources(struct lbr_cs_sources *sources)
{
	struct lbr_cs_entries entries = lbr_cs_entries(lbr_cs_read_top());
	u64 from;

	sources->nr = 0;
	do {
		from = lbr_cs_read_from(&entries, sources->nr);
		sources->from[sources->nr++] = from;
	} while (is_call(from) && sources->nr < lbr_cs_format.depth);
}

/* The call that @entry is or stands in for. Its "from" is 0 if that is unknown, or a dummy. */
static struct lbr_cs_call call_of(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
				  const struct lbr_entry *entry)
{
	unsigned int age = returns(ring, &(struct changes){ .below = entry->from });

	if (is_call(entry->from))
		return (struct lbr_cs_call){ entry->from, entry->to };
	if (age >= stack->depth)
		return (struct lbr_cs_call){};
	return stack->calls[(stack->top + age) % LBR_CS_MAX_CALLS];
}

bool lbr_cs_ring_read_skid(const struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack,
			   const struct lbr_entry *earlier, u64 executed, struct lbr_cs_skid *skid)
{
	unsigned int age, skip = executed && earlier[0].from == executed;
	struct lbr_cs_sources then, now;

	earlier += skip;
	then.nr = lbr_cs_format.depth - skip;
	for (age = 0; age < then.nr; age++)
		then.from[age] = earlier[age].from;
	read_sources(&now);
	if (!lbr_cs_skid_align(&then, &now, skid))
		return false;

	for (age = 0; age < skid->nr_returned; age++) {
		skid->returned[age] = call_of(ring, stack, &earlier[age]);
		if (!skid->returned[age].from) {
			skid->nr_returned = age;
			skid->is_joined = false;
		}
	}
	return true;
}

static noinline void restore_by_registers(struct lbr_cs_ring *ring,
					  const struct lbr_cs_stack *stack)
{
	/* One more than the stack holds, so that returning from all still leaves a number. */
	unsigned int needed = min(stack->depth + 1, lbr_cs_format.depth);
	struct lbr_cs_entries entries = lbr_cs_entries(ring->top);
	unsigned int age, real = ring->real;
	u8 number = ring->number;

	for (age = 0; age < real; age++)
		lbr_cs_write_from(&entries, age, placeholder(number - age));

	/* Returns leave zeroes at the old end. Fill those, and stop at the first placeholder. */
	for (age = needed; age-- > real;) {
		if (age < ring->filled && lbr_cs_read_from(&entries, age))
			break;
		lbr_cs_write_from(&entries, age, placeholder(number - age));
	}
	ring->filled = max(ring->filled, needed);
}

void lbr_cs_ring_restore(struct lbr_cs_ring *ring, const struct lbr_cs_stack *stack)
{
	if (lbr_cs_format.xsaves) {
		ring->number = U8_MAX;
		lbr_cs_xstate_restore();
	} else {
		restore_by_registers(ring, stack);
	}
}

bool lbr_cs_ring_is_intact(const struct lbr_cs_ring *ring)
{
	struct lbr_cs_entries entries = lbr_cs_entries(ring->top);

	/* Each XRSTORS rewrites the entries and the filter, so it does not matter what was lost. */
	if (lbr_cs_format.xsaves)
		return true;
	return ring->newest && lbr_cs_read_from(&entries, 0) == ring->newest;
}

void lbr_cs_ring_reset(struct lbr_cs_ring *ring)
{
	lbr_cs_hw_set_filter(LBR_CS_USER_CALLS);
	ring->top = lbr_cs_read_top();
	/* Setting the filter has zeroed an architectural ring. */
	ring->real = lbr_cs_format.arch ? 0 : lbr_cs_format.depth;
	ring->filled = ring->real;
}

void lbr_cs_ring_init(void)
{
	lbr_cs_xstate_prepare(placeholder(U8_MAX));
}
