// SPDX-License-Identifier: GPL-2.0
/*
 * To enter or leave a signal handler, the kernel stores the user's IP and stack
 * pointer one after the other. A sample in between would unwind one frame's code
 * on another's stack, so the earlier pair stands until both are new.
 */
#include <linux/rcupdate.h>
#include <linux/sched/task_stack.h>

#include "lbr/owner.h"
#include "lbr/task.h"
#include "sample/signals.h"

void lbr_cs_signal_hold_frame(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct lbr_cs_task *tracked;

	rcu_read_lock();
	tracked = lbr_cs_task_find(current);
	if (tracked) {
		tracked->held_ip = regs->ip;
		tracked->held_sp = regs->sp;
		/* Against an NMI on this CPU. */
		barrier();
		WRITE_ONCE(tracked->frame_is_held, true);
	}
	rcu_read_unlock();
}

void lbr_cs_signal_release_frame(void)
{
	struct lbr_cs_task *tracked;

	rcu_read_lock();
	tracked = lbr_cs_task_find(current);
	if (tracked)
		WRITE_ONCE(tracked->frame_is_held, false);
	rcu_read_unlock();
}

void lbr_cs_signal_use_held_frame(struct lbr_cs_sample *sample)
{
	struct lbr_cs_task *tracked = lbr_cs_cpu_tracked_task();

	if (unlikely(tracked && READ_ONCE(tracked->frame_is_held))) {
		sample->ip = tracked->held_ip;
		sample->regs[LBR_CS_SP] = tracked->held_sp;
	}
}
