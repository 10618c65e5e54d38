// SPDX-License-Identifier: GPL-2.0
/* A worker does one job for the reader. protocol.h describes them. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "worker.h"

/* The reader takes a worker's silence for a failure, and nobody reads its complaints. */
void die(const char *format, ...)
{
	_exit(1);
}

static bool send_maps(u32 pid, const char *tid)
{
	char path[PATH_MAX], *line = NULL;
	bool found = false;
	size_t capacity;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/task/%s/maps", pid, tid);
	maps = fopen(path, "r");
	if (!maps)
		return false;
	/* A line begins with "START-END rwxp". */
	while (getline(&line, &capacity, maps) > 0) {
		found = true;
		if (strchr(line, ' ')[3] == 'x')
			fputs(line, stdout);
	}
	fclose(maps);
	return found;
}

/* This takes the process's mmap lock, and so may block. A thread that has ended has no maps. */
static void read_maps(const struct request *request)
{
	DIR *threads = fdopendir(open_directory("/proc/%u/task", request->pid));
	struct dirent *thread;

	while (threads && (thread = readdir(threads)))
		if (thread->d_name[0] != '.' && send_maps(request->pid, thread->d_name))
			break;
}

int main(void)
{
	const struct request *request;
	struct buffer input = {};
	struct cursor cursor;
	const u64 *offsets;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	buffer_read(&input, FD_REQUEST);
	cursor = (struct cursor){ input.data, input.size };
	request = take(&cursor, 1, sizeof(*request));
	offsets = request ? take(&cursor, request->count, sizeof(*offsets)) : NULL;
	if (!offsets) {
		fputs("This program is a part of lbr-callstack, which runs it.\n", stderr);
		return 2;
	}

	elf_version(EV_CURRENT);
	switch (request->kind) {
	case JOB_COPY_ELF:
		copy_elf(request);
		break;
	case JOB_COPY_PERF_MAP:
		copy_perf_map(request);
		break;
	case JOB_NAME_ELF:
		name_elf(request, offsets);
		break;
	case JOB_NAME_PERF_MAP:
		name_perf_map(request, offsets);
		break;
	case JOB_READ_MAPS:
		read_maps(request);
		break;
	}
	flush_answers();
	/* The libraries' destructors have nothing to do that is worth their time. */
	_exit(0);
}
