/* SPDX-License-Identifier: GPL-2.0 */
/* Count the instructions of each interrupt that a task takes. */
#ifndef INTERRUPTS_H
#define INTERRUPTS_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

enum { INSTRUCTIONS, ENTRY_PROBE, EXIT_PROBE, NR_METER_EVENTS };

struct interrupt_meter {
	int fds[NR_METER_EVENTS];
	struct perf_event_mmap_page *buffer;
	uint64_t entry_id;
	/* The count at the start of an interrupt whose end has not been read yet, or 0. */
	uint64_t began;
	/* The most instructions in one interrupt. */
	uint64_t peak;
};

/* An event that counts instructions, or under --icount the time that stands for them. */
struct perf_event_attr instructions(void);

void interrupt_meter_open(struct interrupt_meter *meter, pid_t pid);
/* Bring @meter->peak up to date. The buffer has room for 2,000 interrupts between two calls. */
void interrupt_meter_read(struct interrupt_meter *meter);
void interrupt_meter_close(struct interrupt_meter *meter);

#endif
