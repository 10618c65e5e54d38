/* SPDX-License-Identifier: GPL-2.0 */
/* Requests for tables and for lists of mappings. Nobody waits for an answer. */
#ifndef LBR_CS_LOADER_H
#define LBR_CS_LOADER_H

#include <linux/mm.h>

#include "files/stamp.h"

int lbr_cs_loader_start(void);
void lbr_cs_loader_stop(void);
unsigned long lbr_cs_loader_pending(void);

/*
 * Any context: a sample of the current task needs the table of the file at @address,
 * or its list of mappings. Neither request is repeated within a second.
 */
void lbr_cs_want_table(const struct lbr_cs_stamp *stamp, u64 address);
void lbr_cs_want_mappings(unsigned int changes);

/* The rest come from hooks, and never sleep. */

/* Read ahead the tables of @task's process, or of all processes if that is NULL. */
void lbr_cs_prefetch_process(struct task_struct *task);
void lbr_cs_prefetch_mapping(struct vm_area_struct *vma);

/* Return whether @vma is a file's code whose table is yet to be read. */
bool lbr_cs_note_mapping(struct vm_area_struct *vma);
void lbr_cs_note_fork(struct task_struct *child);

#endif
