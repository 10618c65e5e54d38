/* SPDX-License-Identifier: GPL-2.0 */
/* Replacements for the kernel's walkers of user stacks. Any context. */
#ifndef LBR_CS_CALLCHAIN_H
#define LBR_CS_CALLCHAIN_H

#include <linux/perf_event.h>

struct unwind_stacktrace;

/* Whether the current task's chain is ours to give. 32-bit tasks keep the kernel's. */
bool lbr_cs_replaces_callchain(void);

void lbr_cs_perf_callchain_user(struct perf_callchain_entry_ctx *entry, struct pt_regs *regs);
unsigned int lbr_cs_stack_trace_save_user(unsigned long *store, unsigned int size);
int lbr_cs_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries);

#endif
