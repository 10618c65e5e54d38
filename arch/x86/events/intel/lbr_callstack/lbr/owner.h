/* SPDX-License-Identifier: GPL-2.0 */
/* Whose calls one CPU's ring holds, and whether the module may use it. */
#ifndef LBR_CS_OWNER_H
#define LBR_CS_OWNER_H

#include "lbr/ring.h"

/* The module's hold on the registers. owner.c has a diagram of the transitions. */
enum lbr_cs_hold {
	LBR_CS_RELEASED,
	LBR_CS_PAUSED,
	LBR_CS_RECORDING,
};

/**
 * struct lbr_cs_owner - one CPU's ring and its users
 * @stack: the running task's calls, or NULL if it is not tracked
 * @restored: the ring is recording for @stack
 * @hold: whether the module has the registers, and records with them
 * @active: the CPU is online, and the module started
 * @may_have_slept: since the last save; a deep C-state can clear the ring
 * @guest: the running task has a vCPU loaded
 * @unknown_user: the ring was found recording for an event that is older than the hooks
 * @foreign_events: LBR events of Linux's own driver on this CPU
 * @ring: what the registers hold
 */
struct lbr_cs_owner {
	struct lbr_cs_stack *stack;
	bool restored;
	enum lbr_cs_hold hold;
	bool active;
	bool may_have_slept;
	bool guest;
	bool unknown_user;
	unsigned int foreign_events;
	struct lbr_cs_ring ring;
};

/* While any bit is set, no CPU's ring may be used. Each follows at its next refresh. */
extern unsigned long lbr_cs_rings_reserved;

/* Any context, on any CPU. */
bool lbr_cs_owner_is_displaced(const struct lbr_cs_owner *owner);

/* The rest run on the owner's CPU, with IRQs off. */
void lbr_cs_owner_start(struct lbr_cs_owner *owner);
void lbr_cs_owner_stop(struct lbr_cs_owner *owner);

void __lbr_cs_owner_switch(struct lbr_cs_owner *owner, struct lbr_cs_stack *next,
			   bool kernel_thread);

/* @next is NULL for a task that is not tracked. Every task on the machine pays for this. */
static __always_inline void lbr_cs_owner_switch(struct lbr_cs_owner *owner,
						struct lbr_cs_stack *next, bool kernel_thread,
						bool guest)
{
	owner->guest = guest;
	if (next || owner->stack || owner->hold == LBR_CS_RECORDING)
		__lbr_cs_owner_switch(owner, next, kernel_thread);
}

/*
 * Save and restore the running task as a context switch would, and so apply any change in
 * tracking or in the ring's users. In between, @change edits its calls, unless it is NULL.
 */
void lbr_cs_owner_refresh(struct lbr_cs_owner *owner, struct lbr_cs_stack *running,
			  bool kernel_thread, void (*change)(struct lbr_cs_stack *stack));

void lbr_cs_owner_foreign_event_comes(struct lbr_cs_owner *owner);
void lbr_cs_owner_foreign_event_goes(struct lbr_cs_owner *owner);

/* These may also come in an NMI or #DB, in the middle of the others. */
void lbr_cs_owner_after_debug_trap(struct lbr_cs_owner *owner);
bool lbr_cs_owner_is_recording(const struct lbr_cs_owner *owner);
/* Whether a refresh would start the ring for a tracked task. */
bool lbr_cs_owner_may_record(const struct lbr_cs_owner *owner);

#endif
