// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common.h"
#include "judge.h"
#include "workload.h"

static void *map_anonymous(uintptr_t address, size_t size, int protection, int flags)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE | protection,
			    MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot map memory");
	return memory;
}

void *share(size_t size)
{
	return map_anonymous(0, size, 0, MAP_SHARED);
}

char *map_code(uintptr_t address, size_t size)
{
	return map_anonymous(address, size, PROT_EXEC, MAP_PRIVATE | (address ? MAP_FIXED : 0));
}

void must_write(const char *path, const char *text)
{
	errno = write_text(path, text);
	if (errno)
		die("cannot write %s to %s", text, path);
}

struct perf_event_attr getppid_calls(void)
{
	return tracepoint("syscalls/sys_enter_getppid");
}

static bool sample_shows(const struct sample *sample, bool (*matches)(uint64_t address))
{
	for (unsigned int i = 0; i < sample->nr_frames; i++) {
		if (matches(sample->frames[i]))
			return true;
	}
	for (unsigned int i = 0; i < sample->nr_records; i++) {
		if (matches(sample->records[i].from) || matches(sample->records[i].to))
			return true;
	}
	return false;
}

bool shows(const struct profile *profile, bool (*matches)(uint64_t address))
{
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		if (sample_shows(&profile->samples[i], matches))
			return true;
	}
	return false;
}

bool succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

/* An inherited event with branch records goes through most of the hooks. */
static void forks_and_works(void)
{
	if (fork_tied())
		pause();
	goes_up_and_down();
}

/* In a child, since a process can note only one chain for each function. */
bool module_works(void)
{
	pid_t child = fork_tied();

	if (!child)
		_exit(!ring_recovers(profile_run(with_lbr(cycles()),
						 workload_create(forks_and_works))));
	return succeeds(child);
}

long read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	size_t length = strlen(name);
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, length) && line[length] == ' ') {
			fclose(file);
			return atol(line + length);
		}
	}
	die("cannot read %s from %s", name, path);
}
