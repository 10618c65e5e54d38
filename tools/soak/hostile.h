/* SPDX-License-Identifier: GPL-2.0 */
/* Programs that try to make the unwinder fault, loop or leak. */
#ifndef HOSTILE_H
#define HOSTILE_H

#include <stdint.h>

/* Each runs until it is killed, and calls getppid() from its worst position. */
#define FOR_EACH_HOSTILE_PROGRAM(apply)		\
	apply(random_stack)			\
	apply(cyclic_frame_pointers)		\
	apply(cyclic_signal_frames)		\
	apply(unmapped_stack)			\
	apply(stack_in_kernel_text)		\
	apply(stack_in_entry_area)		\
	apply(non_canonical_stack)		\
	apply(signal_frame_into_kernel)		\
	apply(stack_in_device_memory)		\
	apply(changing_code)			\
	apply(vanishing_code)			\
	apply(endless_branches)			\
	apply(costly_frames)			\
	apply(many_call_sites)

#define DECLARE_PROGRAM(name)	void name(void);
FOR_EACH_HOSTILE_PROGRAM(DECLARE_PROGRAM)

/* Optional: a perf counter, and where to keep the most that it grew in one getppid(). */
extern int hostile_meter;
extern uint64_t *hostile_peak;

/* Start @count threads that exit at once, a few at a time. */
void run_short_lived_tasks(unsigned int count);

#endif
