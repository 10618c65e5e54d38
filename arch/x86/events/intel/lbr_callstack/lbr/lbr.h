/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Intel's Last Branch Record: all that the rest of the module sees of it.
 *
 * In call-stack mode the LBR's registers, "the ring", hold the innermost 16 or 32 calls that
 * have not returned. The unwinder takes them as hints where it has no unwind table.
 *
 * The ring follows the calls of tracked tasks only. A task is tracked while an event
 * asks for its branch records, and for a while after one of its chains wanted hints.
 *
 * From the hardware up:
 *
 *	detect.c, self_test.c	which LBR this CPU has, and whether it works
 *	registers.c, entries.h	access by MSRs; xstate.c does it by XSAVES
 *	ring.c			saving and restoring a task's calls (stack.h)
 *	skid.c			the calls between a PEBS record and its interrupt
 *	owner.c			who may use one CPU's ring; pt_bts.c adds two rivals
 *	cpus.c			the owners of all CPUs
 *	task.c, tracking.c	which tasks are tracked
 */
#ifndef LBR_CS_LBR_H
#define LBR_CS_LBR_H

#include <linux/sched.h>

#include "unwind/call.h"

struct lbr_entry;

/* The most calls, and the most returns, that are looked for in a skid. */
#define LBR_CS_MAX_SKID	12

/**
 * struct lbr_cs_skid - how a task's calls changed from a PEBS record to its interrupt
 * @returned: calls of the record that are over, innermost first
 * @nr_returned: how many
 * @nr_entered: how many of the present calls are new
 * @is_joined: both rings share the entry below those calls, so the record's chain is exactly
 *	@returned on top of the present chain without its new calls. If this is false, an
 *	unknown number of frames lie between the two parts.
 */
struct lbr_cs_skid {
	struct lbr_cs_call returned[LBR_CS_MAX_SKID];
	unsigned int nr_returned;
	unsigned int nr_entered;
	bool is_joined;
};

/* On PREEMPT_RT the scheduler's probes could not allocate. Kbuild has the same condition. */
#if defined(CONFIG_CPU_SUP_INTEL) && !defined(CONFIG_PREEMPT_RT)

/* While loading. Return NULL if there is a ring that works, else why not, or an error. */
const char *lbr_cs_lbr_detect(void);

/* Use that ring. @wants_records says, under RCU, whether a task's own event asks for them. */
int lbr_cs_lbr_init(bool (*wants_records)(struct task_struct *task));

/*
 * These may be called with or without a ring in use, and are cheap without.
 */

void lbr_cs_lbr_exit(void);

/* Start before the hooks go in, and take the rings after that. Undo in reverse. May sleep. */
int lbr_cs_lbr_start(void);
void lbr_cs_lbr_stop(void);
int lbr_cs_lbr_take_rings(void);
void lbr_cs_lbr_leave_rings(void);

/* Any context. The depth is 0 unless a ring is in use. */
unsigned int lbr_cs_lbr_depth(void);
bool lbr_cs_lbr_has_branch_types(void);
unsigned int lbr_cs_lbr_tracked_tasks(void);
unsigned int lbr_cs_lbr_busy_cpus(void);

/* Any context, IRQs off. The current task's known calls, newest first; return how many. */
unsigned int lbr_cs_lbr_read_calls(struct lbr_cs_call calls[LBR_CS_MAX_CALLS]);

/* Any context, IRQs off. The current task's later chains could use its calls. */
void lbr_cs_lbr_want_hints(void);

/* Process context. The current task will run a return that no call preceded. */
void lbr_cs_lbr_expect_return(void);

/*
 * The rest come from hooks that exist only while a ring is in use. None sleeps.
 */

/* Process context, IRQs on. An event wants the records of @task, or of all if that is NULL. */
void lbr_cs_lbr_records_wanted(struct task_struct *task);
void lbr_cs_lbr_records_unwanted(struct task_struct *task);

/* Process context, IRQs on, in the task concerned or the child's parent. */
void lbr_cs_lbr_task_forks(struct task_struct *child);
void lbr_cs_lbr_task_execs(bool gained_privilege);
void lbr_cs_lbr_task_exits(void);

/* IRQs off. */
void lbr_cs_lbr_switch_to(struct task_struct *next);
void lbr_cs_lbr_foreign_event_comes(void);
void lbr_cs_lbr_foreign_event_goes(void);

/*
 * In perf's NMI, for adaptive PEBS. The first is given each record's copy of the ring, and
 * returns whether those entries are the module's. The second compares that copy with the ring
 * as it is now, and returns false if they cannot be aligned. @executed is the address of the
 * sampled instruction, or 0. If that is a call, the copy has it already, and it is left out.
 */
bool lbr_cs_lbr_take_pebs_ring(const struct lbr_entry *entries);
bool lbr_cs_lbr_read_skid(u64 executed, struct lbr_cs_skid *skid);

/* Process context, IRQs on. @claimant is the argument of x86_add_exclusive(). */
void lbr_cs_lbr_exclusive_claim(unsigned int claimant);
void lbr_cs_lbr_set_guest(bool loaded);
void lbr_cs_lbr_set_suspended(bool suspended);

/* Any context, the #DB of a kernel watchpoint too. */
void lbr_cs_lbr_after_debug_trap(void);

#else

static inline const char *lbr_cs_lbr_detect(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return "the LBR is not used on a PREEMPT_RT kernel";
	return "this kernel was built without support for Intel CPUs";
}

static inline int lbr_cs_lbr_init(bool (*wants_records)(struct task_struct *task)) { return 0; }
static inline void lbr_cs_lbr_exit(void) {}
static inline int lbr_cs_lbr_start(void) { return 0; }
static inline void lbr_cs_lbr_stop(void) {}
static inline int lbr_cs_lbr_take_rings(void) { return 0; }
static inline void lbr_cs_lbr_leave_rings(void) {}
static inline unsigned int lbr_cs_lbr_depth(void) { return 0; }
static inline bool lbr_cs_lbr_has_branch_types(void) { return false; }
static inline unsigned int lbr_cs_lbr_tracked_tasks(void) { return 0; }
static inline unsigned int lbr_cs_lbr_busy_cpus(void) { return 0; }
static inline unsigned int lbr_cs_lbr_read_calls(struct lbr_cs_call *calls) { return 0; }
static inline void lbr_cs_lbr_want_hints(void) {}
static inline void lbr_cs_lbr_expect_return(void) {}
static inline void lbr_cs_lbr_records_wanted(struct task_struct *task) {}
static inline void lbr_cs_lbr_records_unwanted(struct task_struct *task) {}
static inline void lbr_cs_lbr_task_forks(struct task_struct *child) {}
static inline void lbr_cs_lbr_task_execs(bool gained_privilege) {}
static inline void lbr_cs_lbr_task_exits(void) {}
static inline void lbr_cs_lbr_switch_to(struct task_struct *next) {}
static inline void lbr_cs_lbr_foreign_event_comes(void) {}
static inline void lbr_cs_lbr_foreign_event_goes(void) {}
static inline bool lbr_cs_lbr_take_pebs_ring(const struct lbr_entry *entries) { return false; }
static inline bool lbr_cs_lbr_read_skid(u64 executed, struct lbr_cs_skid *skid) { return false; }
static inline void lbr_cs_lbr_exclusive_claim(unsigned int claimant) {}
static inline void lbr_cs_lbr_set_guest(bool loaded) {}
static inline void lbr_cs_lbr_set_suspended(bool suspended) {}
static inline void lbr_cs_lbr_after_debug_trap(void) {}

#endif

#endif
