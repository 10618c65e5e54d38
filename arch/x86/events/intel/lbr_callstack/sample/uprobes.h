/* SPDX-License-Identifier: GPL-2.0 */
/* Undo what uprobes do to the current task's IP and stack. Any context, IRQs off. */
#ifndef LBR_CS_UPROBES_H
#define LBR_CS_UPROBES_H

#include <linux/sched.h>
#include <linux/uprobes.h>

#include "sample/task_notes.h"
#include "unwind/unwind.h"

#ifdef CONFIG_UPROBES

/* Return current->utask, or NULL if the kernel may have freed it. */
static inline struct uprobe_task *lbr_cs_utask(void)
{
	const struct lbr_cs_uprobe_note *note;

	if (likely(!current->utask))
		return NULL;
	note = &lbr_cs_task_notes()->uprobe;
	return lbr_cs_note_is_sealed(&note->seal) && note->have_ended ? NULL : current->utask;
}

static inline bool lbr_cs_has_uretprobes(void)
{
	struct uprobe_task *utask = lbr_cs_utask();

	return utask && READ_ONCE(utask->return_instances);
}

/* Return @word, or the return address that a uretprobe took from the stack at @slot. */
u64 lbr_cs_original_return(struct lbr_cs_memory *memory, u64 slot, u64 word);

/*
 * Move @sample's ip back into the program. Return false if it cannot be placed.
 * @nmi is what the present NMI interrupted, or NULL.
 */
bool lbr_cs_undo_uprobe_step(struct lbr_cs_memory *memory, struct lbr_cs_sample *sample,
			     struct pt_regs *nmi);

/* From the hooks, in process context. @regs are the user's. */
void lbr_cs_uprobe_traps(const struct pt_regs *regs);
void lbr_cs_uretprobe_returns(const struct pt_regs *regs);
/* In exit and exec. */
void lbr_cs_uprobes_end(void);

#else

static inline bool lbr_cs_has_uretprobes(void)
{
	return false;
}

static inline u64 lbr_cs_original_return(struct lbr_cs_memory *memory, u64 slot, u64 word)
{
	return word;
}

static inline bool lbr_cs_undo_uprobe_step(struct lbr_cs_memory *memory,
					   struct lbr_cs_sample *sample, struct pt_regs *nmi)
{
	return true;
}

#endif

#endif
