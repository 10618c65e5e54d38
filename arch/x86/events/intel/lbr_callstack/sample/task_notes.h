/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A few words for every task, which only the task itself and its samples use.
 *
 * They lie at the far end of its kernel stack, where thread_info used to be. So they need
 * no table, lock or allocation, and go where the task goes. A new stack is zeroed. They
 * are written only while the stack is nearly empty; should it ever grow that far, or the
 * module be stopped, a note's seal no longer fits and it is ignored.
 */
#ifndef LBR_CS_TASK_NOTES_H
#define LBR_CS_TASK_NOTES_H

#include <linux/sched/task_stack.h>

/**
 * struct lbr_cs_signal_note - the user's frame, from before a signal's delivery or return
 * @ip: its IP
 * @sp: its stack pointer
 * @seal: nearest to the stack, and so the first to be overwritten
 */
struct lbr_cs_signal_note {
	unsigned long ip, sp;
	unsigned long seal;
};

/**
 * struct lbr_cs_uprobe_note - the task's last trap for a uprobe, and the uretprobes that outlast it
 * @trap: the address of the int3
 * @sp: the stack pointer
 * @top_word: the word there
 * @head: the task's list, or NULL. The rest holds only while that still begins there.
 * @head_slot: where on the stack its first took a return address
 * @head_address: that address
 * @top_address: what a uretprobe once took from @sp, or 0
 * @survivor: the first that the trap cannot free
 * @have_ended: the note is of no trap, but of the kernel freeing them all
 * @seal: as above
 */
struct lbr_cs_uprobe_note {
	unsigned long trap, sp, top_word;
	struct return_instance *head;
	unsigned long head_slot, head_address, top_address;
	struct return_instance *survivor;
	bool have_ended;
	unsigned long seal;
};

struct lbr_cs_task_notes {
	struct lbr_cs_signal_note signal;
	struct lbr_cs_uprobe_note uprobe;
};

/* Differs from one start of the module to the next, and is never 0. */
extern unsigned long lbr_cs_seal;

int lbr_cs_task_notes_start(void);

static inline struct lbr_cs_task_notes *lbr_cs_task_notes(void)
{
	/* The last word is the kernel's STACK_END_MAGIC. */
	return (struct lbr_cs_task_notes *)(end_of_stack(current) + 1);
}

/* The barriers are against a sample on this CPU. */
static inline void lbr_cs_note_set_seal(unsigned long *seal, bool valid)
{
	barrier();
	WRITE_ONCE(*seal, valid ? lbr_cs_seal : 0);
	barrier();
}

static inline bool lbr_cs_note_is_sealed(const unsigned long *seal)
{
	return READ_ONCE(*seal) == lbr_cs_seal;
}

#endif
