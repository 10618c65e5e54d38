// SPDX-License-Identifier: GPL-2.0
/* In the lab's guest: print how many NMIs have interrupted user mode, and their instructions. */
#define _GNU_SOURCE
#include <cpuid.h>
#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define NMI_COUNTER	0x4c425202

int main(void)
{
	uint64_t nmis = 0, instructions = 0;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		uint32_t low, high, count, unused;
		cpu_set_t set;

		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		if (sched_setaffinity(0, sizeof(set), &set))
			err(1, "CPU %d", cpu);
		__cpuid(NMI_COUNTER, low, high, count, unused);
		nmis += count;
		instructions += (uint64_t)high << 32 | low;
	}
	printf("%lu %lu\n", nmis, instructions);
	return 0;
}
