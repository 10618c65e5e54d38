/* SPDX-License-Identifier: GPL-2.0 */
/* Programs that try to make the unwinder fault, loop or leak. */
#ifndef HOSTILE_H
#define HOSTILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Each runs until it is killed, and makes a system call from its worst position. */
#define FOR_EACH_MISLEADING_PROGRAM(action)				\
	action(random_stack)						\
	action(cyclic_frame_pointers)					\
	action(cyclic_signal_frames)					\
	action(unmapped_stack)						\
	action(stack_in_kernel_text)					\
	action(stack_in_entry_area)					\
	action(non_canonical_stack)					\
	action(signal_frame_into_kernel)				\
	action(stack_in_device_memory)					\
	action(changing_code)						\
	action(vanishing_code)						\
	action(endless_branches)					\
	action(endless_expressions)					\
	action(many_call_sites)

/* These make every frame as dear as they can. */
#define FOR_EACH_COSTLY_PROGRAM(action)					\
	action(costly_frames)						\
	action(scattered_code)						\
	action(absent_code)						\
	action(long_table_rows)						\
	action(long_expressions)

#define FOR_EACH_HOSTILE_PROGRAM(action)				\
	FOR_EACH_MISLEADING_PROGRAM(action)				\
	FOR_EACH_COSTLY_PROGRAM(action)

#define DECLARE_PROGRAM(name)	void name(void);
FOR_EACH_HOSTILE_PROGRAM(DECLARE_PROGRAM)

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
