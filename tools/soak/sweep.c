// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "memory.h"
#include "sweep.h"

/* No counter overflows by itself. */
#define ENDLESS_PERIOD	INT32_MAX

struct symbol {
	uint64_t start;
	uint64_t end;
};

struct sweep_target *sweep_target;
static struct profile *shots;

static struct symbol find_symbol(const char *wanted)
{
	struct symbol symbol = { .end = -1 };
	FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t address;
	char name[256];

	while (file && !symbol.start && fscanf(file, "%lx %*c %255s%*[^\n]", &address, name) == 2)
		symbol.start = strcmp(name, wanted) ? 0 : address;
	if (!symbol.start)
		die("cannot find %s", wanted);
	if (fscanf(file, "%lx", &address) == 1 && address > symbol.start)
		symbol.end = address;
	fclose(file);
	return symbol;
}

uint64_t kernel_address(const char *name)
{
	return find_symbol(name).start;
}

unsigned int samples_in(const struct profile *profile, const char *name)
{
	struct symbol symbol = find_symbol(name);
	unsigned int nr = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++)
		nr += profile->samples[i].ip >= symbol.start && profile->samples[i].ip < symbol.end;
	return nr;
}

static void run_batch(pid_t workload)
{
	workload_resume(workload);
	workload_wait_for_stop(workload);
	read_samples(shots, sweep_target->delay);
}

pid_t sweep_prepare(uint64_t start, void (*workload)(void))
{
	struct perf_event_attr attr = with_any_lbr(cycles());
	pid_t pid;

	set_switch(true);
	pin(0, test_cpus[1]);
	sweep_target = share(sizeof(*sweep_target));
	*sweep_target = (struct sweep_target){ start, -1 };
	pid = workload_create(workload);

	attr.sample_period = ENDLESS_PERIOD;
	shots = profile_open(attr, ALL_TASKS);
	if (has_ring() && !eventually(counter("tracked_tasks")))
		die("no task is tracked");
	run_batch(pid);
	return pid;
}

struct profile *sweep_run(pid_t workload)
{
	do {
		run_batch(workload);
	} while (shots->samples[shots->nr_samples - 1].in_kernel);
	return shots;
}
