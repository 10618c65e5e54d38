// SPDX-License-Identifier: GPL-2.0
/*
 * To enter or leave a signal handler, the kernel stores the user's IP and stack
 * pointer one after the other. A sample in between would unwind one frame's code
 * on another's stack, so the earlier pair stands until both are new.
 */
#include "lbr/lbr.h"
#include "sample/signals.h"
#include "sample/task_notes.h"

void lbr_cs_signal_hold_frame(void)
{
	struct lbr_cs_signal_note *note = &lbr_cs_task_notes()->signal;
	struct pt_regs *regs = task_pt_regs(current);

	note->ip = regs->ip;
	note->sp = regs->sp;
	lbr_cs_note_set_seal(&note->seal, true);
}

/* All zeroes, since CONFIG_DEBUG_STACK_USAGE takes anything else for use of the stack. */
void lbr_cs_signal_release_frame(void)
{
	struct lbr_cs_signal_note *note = &lbr_cs_task_notes()->signal;

	lbr_cs_note_set_seal(&note->seal, false);
	*note = (struct lbr_cs_signal_note){};
}

void lbr_cs_signal_delivered(bool failed)
{
	/* A handler returns without having been called. */
	if (!failed)
		lbr_cs_lbr_expect_return();
	lbr_cs_signal_release_frame();
}

void lbr_cs_signal_use_held_frame(struct lbr_cs_sample *sample)
{
	const struct lbr_cs_signal_note *note = &lbr_cs_task_notes()->signal;

	if (unlikely(lbr_cs_note_is_sealed(&note->seal))) {
		sample->ip = note->ip;
		sample->regs[LBR_CS_SP] = note->sp;
	}
}
