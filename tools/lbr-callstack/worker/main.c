// SPDX-License-Identifier: GPL-2.0
/* A worker does one job for the reader. protocol.h describes them. */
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
	case JOB_LIST_MAPPINGS:
		list_mappings(request);
		break;
	}
	flush_answers();
	/* The libraries' destructors have nothing to do that is worth their time. */
	_exit(0);
}
