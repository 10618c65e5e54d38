/* SPDX-License-Identifier: GPL-2.0 */
/* The unwinder's memory.h for a stopped child process. */
#ifndef STEP_PROCESS_H
#define STEP_PROCESS_H

#include <sys/types.h>

#include "unwind/unwind.h"

struct lbr_cs_memory *process_open(pid_t pid);
/* The child has run: a system call may also have changed its mappings. */
void process_has_run(struct lbr_cs_memory *memory, bool system_call);
u64 process_start_stack(struct lbr_cs_memory *memory);
/* Where the mapping that holds @address ends, or 0. */
u64 process_mapping_end(struct lbr_cs_memory *memory, u64 address);
void process_print_address(struct lbr_cs_memory *memory, u64 address);
/* What the next unwinding gets: the files' tables or none, and the ring. */
void process_offer(struct lbr_cs_memory *memory, bool tables, const struct lbr_cs_call *calls,
		   unsigned int nr_calls);

#endif
