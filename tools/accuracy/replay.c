// SPDX-License-Identifier: GPL-2.0
/*
 * Run the unwinder on recorded samples. The argument is the emulator's file.
 * Standard input says what the kernel would know, a line at a time:
 *
 *   restart				forget all rules and files
 *   forget				forget all rules
 *   file START SIZE OFFSET PATH	a file is mapped as code; the first one given wins
 *   sample NUMBER SPACE START_STACK	unwind it; the numbers must rise
 *
 * Each sample prints how its chain ended, then the callers. Numbers are hexadecimal.
 */
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recording.h"

#define MIN_ADDRESS	0x10000

static void unwind(struct lbr_cs_cache *cache, struct lbr_cs_scratch *scratch,
		   const struct truth_sample *recorded, u64 space, u64 start_stack)
{
	static u64 ips[LBR_CS_MAX_FRAMES];
	struct lbr_cs_chain chain = { ips, LBR_CS_MAX_FRAMES };
	struct lbr_cs_call calls[TRUTH_MAX_CALLS];
	struct lbr_cs_sample sample = {
		.ip = recorded->ip,
		.calls = calls,
		.space = space,
		.start_stack = start_stack,
		.min_address = MIN_ADDRESS,
	};

	memcpy(sample.regs, recorded->regs, sizeof(sample.regs));
	memcpy(calls, recorded->ring, sizeof(calls));
	while (sample.nr_calls < TRUTH_MAX_CALLS && calls[sample.nr_calls].from)
		sample.nr_calls++;

	lbr_cs_unwind(cache, scratch, recording_memory(space), &sample, &chain);
	recording_serve_requests(cache);

	printf("%x", chain.end);
	for (unsigned int i = 1; i < chain.nr; i++)
		printf(" %llx", (unsigned long long)ips[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct lbr_cs_cache *cache = calloc(1, lbr_cs_cache_size);
	struct lbr_cs_scratch *scratch = calloc(1, lbr_cs_scratch_size);
	unsigned long a, b, c;
	char *line = NULL, *path;
	size_t size;

	if (argc != 2)
		error(2, 0, "usage: replay TRUTH <PLAN");
	if (!cache || !scratch)
		error(1, errno, "cannot allocate");
	recording_open(argv[1]);

	while (getline(&line, &size, stdin) > 0) {
		if (sscanf(line, "sample %lx %lx %lx", &a, &b, &c) == 3) {
			unwind(cache, scratch, recording_advance(a), b, c);
		} else if (sscanf(line, "file %lx %lx %lx %m[^\n]", &a, &b, &c, &path) == 4) {
			recording_add_file(a, b, c, path);
			free(path);
		} else if (!strcmp(line, "forget\n")) {
			memset(cache, 0, lbr_cs_cache_size);
			memset(scratch, 0, lbr_cs_scratch_size);
		} else if (!strcmp(line, "restart\n")) {
			memset(cache, 0, lbr_cs_cache_size);
			recording_forget_files();
		} else {
			error(2, 0, "bad line: %s", line);
		}
	}
	return 0;
}
