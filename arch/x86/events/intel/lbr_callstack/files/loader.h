/* SPDX-License-Identifier: GPL-2.0 */
/* Has the tables and the lists of mappings of profiled processes made. Nobody waits for it. */
#ifndef LBR_CS_LOADER_H
#define LBR_CS_LOADER_H

#include <linux/mm.h>

int lbr_cs_loader_start(void);
void lbr_cs_loader_stop(void);
/* 0 if no request and no read is waiting or running. */
unsigned long lbr_cs_loader_pending(void);

/* Any context: a chain of @task lacks the table at @address, or does not know what lies there. */
void lbr_cs_ask_about(struct task_struct *task, struct mm_struct *mm, u64 address);

/* The rest come from hooks, and never sleep. */

/* Load ahead for @task's process, or for all processes if that is NULL. */
void lbr_cs_load_ahead(struct task_struct *task);

/* Unless the process @is_profiled, this takes no lock and allocates nothing. */
void lbr_cs_note_mapping(struct vm_area_struct *vma, bool is_profiled);
/* @child is profiled, and has a copy of the current address space. */
void lbr_cs_note_fork(struct task_struct *child);

#endif
