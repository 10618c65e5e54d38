/* SPDX-License-Identifier: GPL-2.0 */
/* The module's side of unwind/memory.h. */
#ifndef LBR_CS_USER_MEMORY_H
#define LBR_CS_USER_MEMORY_H

#include "sample/address_space.h"

/* IRQs off. Return false if the current task's page tables cannot be walked now. */
bool lbr_cs_memory_open(struct lbr_cs_memory *memory);

/* For a @task that is not the current one. The caller holds @mm's lock, and RCU's. */
void lbr_cs_memory_open_other(struct lbr_cs_memory *memory, struct task_struct *task,
			      struct mm_struct *mm);

#endif
