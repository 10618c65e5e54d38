// SPDX-License-Identifier: GPL-2.0
/* Counting, overflow, PEBS and the tripwire, through the in-tree driver. */
#include <errno.h>
#include <error.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

#define NOPS		32
#define PAGES_TOUCHED	100
#define ATTEMPTS	5
#define NEVER		1000000000

static const struct perf_event_attr idle = { .sample_period = NEVER };

/* Bit N tells whether a sample fell N bytes behind @start. */
static uint32_t stop_sampling(struct sampler sampler, uint64_t start)
{
	const uint64_t *ip;
	uint32_t hits = 0;

	while ((ip = next_sample(&sampler)))
		if (*ip - start < NOPS)
			hits |= 1U << (*ip - start);
	return hits;
}

/* Five instructions a page, of which the second faults. */
static uint64_t count_touching(int fd, long pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t before, after;

	syscall(SYS_read, fd, &before, sizeof(before));
	asm volatile("1: nop; movb $1, (%0); add $4096, %0; dec %1; jnz 1b"
		     : "+r"(memory), "+r"(pages) : : "memory");
	syscall(SYS_read, fd, &after, sizeof(after));
	return after - before;
}

static uint64_t kernel_symbol(const char *wanted)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	uint64_t address;
	char name[512];

	while (file && fscanf(file, "%lx %*c %511s", &address, name) == 2)
		if (!strcmp(name, wanted))
			return address;
	error(1, errno, "no kernel symbol %s", wanted);
	return 0;
}

static void probe_overflow(const char *key, bool precise)
{
	struct sampler sampler = start_sampling((struct perf_event_attr){
		.sample_period = 10007, .exclude_kernel = 1, .precise_ip = 2 * precise });

	if (sampler.fd < 0) {
		found(key, "absent");
		return;
	}
	run_nops(100000);
	found(key, "%s", ~stop_sampling(sampler, (uint64_t)run_nops) ? "gaps" : "present");
}

/* An interrupt's instructions count too, and may spoil an attempt. */
static bool trips_after(int delay)
{
	const uint64_t start = (uint64_t)run_nops + 1;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct sampler sampler = start_sampling(idle);

		cpuid(LEAF_TRIPWIRE, 1, delay, start);
		run_nops(2);
		if (stop_sampling(sampler, start) == 1U << delay)
			return true;
	}
	return false;
}

static void probe_tripwire(void)
{
	uint64_t getppid_entry = kernel_symbol("__x64_sys_getppid");
	struct sampler sampler;
	int exact = 0;

	for (int delay = 0; delay < NOPS - 1; delay++)
		exact += trips_after(delay);
	found("tripwire", "%s", exact == NOPS - 1 ? "exact" : "off");

	sampler = start_sampling(idle);
	cpuid(LEAF_TRIPWIRE, 0, 0, getppid_entry);
	getppid();
	found("tripwire-in-kernel", "%s",
	      stop_sampling(sampler, getppid_entry) == 1 ? "exact" : "off");
}

void probe_counters(void)
{
	double instructions;
	int fd;

	move_to_cpu(0);
	fd = open_event((struct perf_event_attr){ .exclude_kernel = 1 });
	found("pmu", "%s", fd < 0 ? "absent" : "present");
	if (fd < 0)
		return;

	count_touching(fd, 1);
	instructions = count_touching(fd, 1 + PAGES_TOUCHED) - count_touching(fd, 1);
	found("instructions-a-page", "%g", instructions / PAGES_TOUCHED);
	close(fd);

	probe_overflow("overflow-on-each-instruction", false);
	probe_overflow("pebs", true);
	probe_tripwire();
}
