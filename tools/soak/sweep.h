/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An NMI at each instruction in turn, from an address until the CPU is back in
 * user mode. The lab's tripwire raises one in each round of a workload.
 */
#ifndef SWEEP_H
#define SWEEP_H

#include "profile.h"
#include "workload.h"

#define CPUID_TRIPWIRE	0x4c425201
/* As many samples as fit in the buffer. */
#define SHOTS_PER_BATCH	200

struct sweep_target {
	uint64_t address;
	unsigned int delay;
};

extern struct sweep_target *sweep_target;

/* Start @workload, and stop it after a first round, in which it notes its chains. */
pid_t sweep_prepare(uint64_t start, void (*workload)(void));
struct profile *sweep_run(pid_t workload);

uint64_t kernel_address(const char *name);
unsigned int samples_in(const struct profile *profile, const char *name);

/* The workload calls these in each round: before it reaches the start, and last. */
static inline __attribute__((always_inline)) void sweep_aim(void)
{
	unsigned int leaf = CPUID_TRIPWIRE, passes = 0, delay = sweep_target->delay++;
	uint64_t address = sweep_target->address;

	__asm__ volatile("cpuid" : "+a" (leaf), "+b" (passes), "+c" (delay), "+d" (address));
}

static inline __attribute__((always_inline)) void sweep_end_round(void)
{
	if (sweep_target->delay % SHOTS_PER_BATCH == 0)
		signal_self(SIGSTOP);
}

#endif
