/* SPDX-License-Identifier: GPL-2.0 */
/* Programs that try to make the unwinder fault, loop or leak. */
#ifndef HOSTILE_H
#define HOSTILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Each runs until it is killed, and makes a system call from its worst position. */
void random_stack(void);
void cyclic_frame_pointers(void);
void cyclic_signal_frames(void);
void unmapped_stack(void);
void stack_in_kernel_text(void);
void stack_in_entry_area(void);
void non_canonical_stack(void);
void signal_frame_into_kernel(void);
void stack_in_device_memory(void);
void changing_code(void);
void vanishing_code(void);
void endless_branches(void);
void endless_expressions(void);
void many_call_sites(void);

/* These make every frame as dear as they can. */
void costly_frames(void);
void long_instructions(void);
void many_stores(void);
void many_branches(void);
void scattered_code(void);
void absent_code(void);
void many_mappings(void);
void long_table_rows(void);
void long_expressions(void);

/* SYS_getppid, or SYS_nanosleep. */
extern int hostile_call;
/* The perf counter behind @hostile_peak. */
extern int hostile_meter;
/* The most instructions from one call to the next, or 0 until the program is in position. */
extern uint64_t *hostile_peak;

/* Like workload_create(), with a new @hostile_peak. */
pid_t hostile_create(void (*program)(void));
bool can_map_device_memory(void);

/* Start @count threads that exit at once, a few at a time. */
void run_short_lived_tasks(unsigned int count);
/* Start @count threads that sleep for ever. */
void start_sleeping_tasks(unsigned int count);

#endif
