/* SPDX-License-Identifier: GPL-2.0 */
/* Programs that try to make the unwinder fault, loop or leak. */
#ifndef HOSTILE_H
#define HOSTILE_H

#include <stdint.h>

/* Each runs until it is killed, and calls getppid() from its worst position. */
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
void costly_frames(void);
void many_call_sites(void);

/* Optional: a perf counter, and where to keep the most that it grew in one getppid(). */
extern int hostile_meter;
extern uint64_t *hostile_peak;

/* Start @count threads that exit at once, a few at a time. */
void run_short_lived_tasks(unsigned int count);

#endif
