/* SPDX-License-Identifier: GPL-2.0 */
/* Undo what uprobes do to the current task's IP and stack. Any context, IRQs off. */
#ifndef LBR_CS_UPROBES_H
#define LBR_CS_UPROBES_H

#include <linux/sched.h>
#include <linux/uprobes.h>

#include "unwind/unwind.h"

#ifdef CONFIG_UPROBES

static inline bool lbr_cs_has_uretprobes(void)
{
	return current->utask && READ_ONCE(current->utask->return_instances);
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
