// SPDX-License-Identifier: GPL-2.0
/*
 * Whose calls one CPU's ring holds, and whether the module may use it.
 *
 *                 a tracked task runs, and nobody else wants the ring
 *            +-----------------------------+----------------------------+
 *            |  (reset it)                 |                            v
 *      +----------+                   +--------+   an untracked   +-----------+
 *      | RELEASED |                   | PAUSED | <--------------- | RECORDING |
 *      +----------+                   +--------+   task or guest  +-----------+
 *            ^  (wipe it)                  |                            |
 *            +-----------------------------+----------------------------+
 *            a foreign event, PT, BTS or suspend; found stopped or cleared
 *
 * RELEASED: the registers are anyone's, and hold nothing of ours.
 * PAUSED: they hold our filter and placeholders, and the ring is stopped.
 * RECORDING: the ring runs. It is left running in kernel threads, which make no user calls.
 * It holds a task's calls only while "restored" is set. If a tracked task runs without
 * that, the ring misses its calls and returns, so its saved calls are dropped.
 *
 * A foreign event is one for which Linux's own driver uses the ring, as "perf record -b".
 *
 * A CPU changes only its own state, with IRQs off, so no lock is needed. NMIs and #DB
 * trust the ring only while "restored" is set: it is cleared before any other change,
 * and set after the last.
 */
#include <linux/cache.h>

#include "lbr/owner.h"
#include "lbr/registers.h"
#include "stats.h"

unsigned long lbr_cs_rings_reserved __read_mostly;

/* Whether another user has this CPU's ring, or is about to. */
static __always_inline bool is_displaced(const struct lbr_cs_owner *owner)
{
	return READ_ONCE(owner->foreign_events) || READ_ONCE(owner->unknown_user) ||
	       READ_ONCE(lbr_cs_rings_reserved);
}

bool lbr_cs_owner_is_displaced(const struct lbr_cs_owner *owner)
{
	return READ_ONCE(owner->active) && is_displaced(owner);
}

static void set_restored(struct lbr_cs_owner *owner, bool restored)
{
	barrier();
	WRITE_ONCE(owner->restored, restored);
	barrier();
}

static void pause_ring(struct lbr_cs_owner *owner)
{
	if (owner->hold != LBR_CS_RECORDING)
		return;
	lbr_cs_hw_stop();
	owner->hold = LBR_CS_PAUSED;
	owner->may_have_slept = true;
}

/* Wipe the ring: Linux's driver skips its own restore if the ring looks untouched. */
static void release_ring(struct lbr_cs_owner *owner)
{
	if (owner->hold == LBR_CS_RELEASED)
		return;
	pause_ring(owner);
	lbr_cs_hw_wipe();
	owner->hold = LBR_CS_RELEASED;
}

static noinline bool resume_ring(struct lbr_cs_owner *owner)
{
	if (owner->may_have_slept && owner->hold != LBR_CS_RELEASED &&
	    !lbr_cs_ring_is_intact(&owner->ring)) {
		/* Sleep may have cost the filter and the enable bit too. */
		pause_ring(owner);
		owner->hold = LBR_CS_RELEASED;
	}
	owner->may_have_slept = false;
	if (owner->hold == LBR_CS_RECORDING)
		return true;

	if (!lbr_cs_hw_start(LBR_CS_USER_CALLS)) {
		WRITE_ONCE(owner->unknown_user, true);
		owner->hold = LBR_CS_RELEASED;
		return false;
	}
	if (owner->hold == LBR_CS_RELEASED)
		lbr_cs_ring_reset(&owner->ring);
	owner->hold = LBR_CS_RECORDING;
	return true;
}

static __always_inline bool acquire_ring(struct lbr_cs_owner *owner)
{
	if (unlikely(is_displaced(owner) || owner->guest))
		return false;
	return likely(owner->hold == LBR_CS_RECORDING && !owner->may_have_slept) ||
	       resume_ring(owner);
}

/* Something that the hooks do not see, such as a BPF branch snapshot, stopped it. */
static void drop_stopped_ring(struct lbr_cs_owner *owner)
{
	set_restored(owner, false);
	lbr_cs_count(LBR_CS_RING_STOPS);
	release_ring(owner);
}

/* Bring the running task's stack up to date, or mark it unknown. */
static __always_inline void save(struct lbr_cs_owner *owner)
{
	if (!owner->stack)
		return;
	if (likely(owner->restored)) {
		set_restored(owner, false);
		if (likely(lbr_cs_ring_save(&owner->ring, owner->stack)))
			return;
		drop_stopped_ring(owner);
	}
	lbr_cs_stack_forget(owner->stack);
}

static __always_inline void restore(struct lbr_cs_owner *owner, struct lbr_cs_stack *stack,
				    bool kernel_thread)
{
	owner->stack = stack;
	if (kernel_thread) {
		owner->may_have_slept = true;
	} else if (!stack) {
		pause_ring(owner);
	} else if (likely(acquire_ring(owner))) {
		lbr_cs_ring_restore(&owner->ring, stack);
		set_restored(owner, true);
	} else {
		lbr_cs_count(LBR_CS_RING_YIELDS);
		pause_ring(owner);
	}
}

void __lbr_cs_owner_switch(struct lbr_cs_owner *owner, struct lbr_cs_stack *next,
			   bool kernel_thread)
{
	if (!owner->active)
		return;
	save(owner);
	restore(owner, next, kernel_thread);
}

void lbr_cs_owner_refresh(struct lbr_cs_owner *owner, struct lbr_cs_stack *running,
			  bool kernel_thread, void (*change)(struct lbr_cs_stack *stack))
{
	if (!owner->active)
		return;
	if (owner->restored && !lbr_cs_hw_is_recording())
		drop_stopped_ring(owner);
	save(owner);
	if (change && owner->stack)
		change(owner->stack);
	if (is_displaced(owner))
		release_ring(owner);
	restore(owner, running, kernel_thread);
}

void lbr_cs_owner_foreign_event_comes(struct lbr_cs_owner *owner)
{
	WRITE_ONCE(owner->foreign_events, owner->foreign_events + 1);
	if (owner->restored)
		lbr_cs_count(LBR_CS_RING_YIELDS);
	save(owner);
	release_ring(owner);
}

/* The next switch or refresh takes the ring back. */
void lbr_cs_owner_foreign_event_goes(struct lbr_cs_owner *owner)
{
	/* An event that is older than the hooks was never counted. */
	if (owner->foreign_events)
		WRITE_ONCE(owner->foreign_events, owner->foreign_events - 1);
	WRITE_ONCE(owner->unknown_user, false);
}

/* #DB stops the ring, but no user code has run since, so its entries still hold. */
void lbr_cs_owner_after_debug_trap(struct lbr_cs_owner *owner)
{
	if (owner->hold == LBR_CS_RECORDING && READ_ONCE(owner->restored))
		lbr_cs_hw_start(LBR_CS_USER_CALLS);
}

bool lbr_cs_owner_is_recording(const struct lbr_cs_owner *owner)
{
	return READ_ONCE(owner->restored) && lbr_cs_hw_is_recording();
}

bool lbr_cs_owner_may_record(const struct lbr_cs_owner *owner)
{
	return READ_ONCE(owner->active) && !is_displaced(owner) && !owner->guest;
}

/*
 * This runs in a kernel thread, so no task's own event is on the CPU. A CPU-wide event that
 * is older than the hooks may be, and is recognised by the ring's enable bit.
 */
void lbr_cs_owner_start(struct lbr_cs_owner *owner)
{
	*owner = (struct lbr_cs_owner){ .unknown_user = lbr_cs_hw_is_recording() };
	barrier();
	WRITE_ONCE(owner->active, true);
}

/* In a kernel thread, so no task's calls are in the ring. */
void lbr_cs_owner_stop(struct lbr_cs_owner *owner)
{
	WRITE_ONCE(owner->active, false);
	release_ring(owner);
}
