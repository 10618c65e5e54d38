// SPDX-License-Identifier: GPL-2.0
/*
 * Run the unwinder on recorded samples. The argument is the emulator's file.
 * Standard input says what the kernel would know, a line at a time:
 *
 *   restart				forget all rules and files
 *   forget				forget all rules
 *   ring 0, ring 1			hide the ring, or show it
 *   tables 0, tables 1			likewise the files' unwind tables
 *   without METHOD			leave that method out from now on
 *   file START SIZE OFFSET PATH	a file is mapped as code; the first one given wins
 *   sample NUMBER SPACE START_STACK	unwind it; the numbers must rise
 *
 * Each sample prints how its chain ended, then the callers. Numbers are hexadecimal.
 * At the end, standard error has the number of frames that each method found.
 */
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recording.h"

#define MIN_ADDRESS	0x10000
#define MAX_METHODS	32

static unsigned long wins[MAX_METHODS];

static void count_win(unsigned int index, u64 ip, u64 sp, unsigned int method, u16 evidence)
{
	wins[method]++;
}

static void unwind(struct lbr_cs_cache *cache, struct lbr_cs_unwinder *unwinder,
		   const struct truth_sample *recorded, u64 space, u64 start_stack)
{
	static u64 ips[LBR_CS_MAX_FRAMES];
	struct lbr_cs_chain chain = { ips, LBR_CS_MAX_FRAMES, .trace = count_win };
	int budget;
	struct lbr_cs_sample sample = {
		.ip = recorded->ip,
		.space = space,
		.start_stack = start_stack,
		.min_address = MIN_ADDRESS,
		.allowance = LBR_CS_FULL_ALLOWANCE,
		.budget = &budget,
	};

	memcpy(sample.regs, recorded->regs, sizeof(sample.regs));
	lbr_cs_unwind(cache, unwinder, recording_memory(space, &budget), &sample, &chain);

	printf("%x", chain.end);
	for (unsigned int i = 1; i < chain.length; i++)
		printf(" %llx", (unsigned long long)ips[i]);
	putchar('\n');
}

static void print_wins(void)
{
	for (unsigned int i = 0; lbr_cs_method_name(i); i++)
		fprintf(stderr, "%10lu frames by %s\n", wins[i], lbr_cs_method_name(i));
}

static void leave_out(struct lbr_cs_unwinder *unwinder, const char *name)
{
	bool found = false;

	for (unsigned int i = 0; lbr_cs_method_name(i); i++) {
		if (!strcmp(name, lbr_cs_method_name(i))) {
			lbr_cs_leave_out(unwinder, i);
			found = true;
		}
	}
	if (!found)
		error(2, 0, "there is no method '%s'", name);
}

int main(int argc, char **argv)
{
	struct lbr_cs_cache *cache = calloc(1, lbr_cs_cache_size);
	struct lbr_cs_unwinder *unwinder = calloc(1, lbr_cs_unwinder_size);
	unsigned long a, b, c;
	char *line = NULL, *path;
	size_t size;

	if (argc != 2)
		error(2, 0, "usage: replay TRUTH <PLAN");
	if (!cache || !unwinder)
		error(1, errno, "cannot allocate");
	recording_open(argv[1]);

	while (getline(&line, &size, stdin) > 0) {
		if (sscanf(line, "sample %lx %lx %lx", &a, &b, &c) == 3) {
			unwind(cache, unwinder, recording_advance(a), b, c);
		} else if (sscanf(line, "file %lx %lx %lx %m[^\n]", &a, &b, &c, &path) == 4) {
			recording_add_file(a, b, c, path);
			free(path);
		} else if (sscanf(line, "without %ms", &path) == 1) {
			leave_out(unwinder, path);
			free(path);
		} else if (!strcmp(line, "forget\n")) {
			memset(cache, 0, lbr_cs_cache_size);
		} else if (sscanf(line, "ring %lu", &a) == 1) {
			recording_has_ring = a;
		} else if (sscanf(line, "tables %lu", &a) == 1) {
			recording_has_tables = a;
		} else if (!strcmp(line, "restart\n")) {
			memset(cache, 0, lbr_cs_cache_size);
			recording_forget_files();
		} else {
			error(2, 0, "bad line: %s", line);
		}
	}
	print_wins();
	return 0;
}
