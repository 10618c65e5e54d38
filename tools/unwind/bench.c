// SPDX-License-Identifier: GPL-2.0
/*
 * Time the unwinder against libunwind's unw_backtrace(), both warm, on this
 * process's own stack. Each reads memory directly. The rounds alternate, and
 * the best of each counts, so that a busy machine disturbs neither.
 */
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <errno.h>
#include <error.h>
#include <libunwind.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <linux/kernel.h>

#include "files.h"
#include "unwind/unwind.h"

#define MAX_DEPTH	256
#define MAX_SEGMENTS	16
#define ROUNDS		300
#define CALLS_A_ROUND	100

struct lbr_cs_memory {
	struct lbr_cs_region code[MAX_SEGMENTS], stack;
	int nr_code;
};

static struct lbr_cs_memory self;
static struct lbr_cs_cache *cache;
static struct lbr_cs_unwinder *unwinder;

static bool holds(const struct lbr_cs_region *range, u64 address, size_t size)
{
	return address - range->start <= range->size - size;
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	for (int i = 0; i < memory->nr_code; i++)
		if (holds(&memory->code[i], address, 1))
			return &memory->code[i];
	return &memory->stack;
}

static bool is_code(struct lbr_cs_memory *memory, u64 address, size_t size)
{
	const struct lbr_cs_region *region = lbr_cs_region(memory, address);

	return lbr_cs_is_file(region) && holds(region, address, size);
}

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	u64 page = (address & -(u64)LBR_CS_PAGE_SIZE) | LBR_CS_PAGE_PRESENT;

	if (is_code(memory, address, 1))
		return page | LBR_CS_PAGE_EXECUTABLE;
	return holds(&memory->stack, address, 1) ? page : 0;
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	if (!is_code(memory, address, size) && !holds(&memory->stack, address, size))
		return false;
	memcpy(buffer, (void *)address, size);
	return true;
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	if (!holds(&memory->stack, address, sizeof(*word)))
		return false;
	memcpy(word, (void *)address, sizeof(*word));
	return true;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	return 0;
}

static int add_code(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct lbr_cs_file *file = file_get(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe");

	for (int i = 0; file && i < info->dlpi_phnum && self.nr_code < MAX_SEGMENTS; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			self.code[self.nr_code++] =
				file_region(file, info->dlpi_addr + segment->p_vaddr,
					    segment->p_memsz, segment->p_offset);
	}
	return 0;
}

static __attribute__((noipa)) int by_unwinder(u64 *ips)
{
	static struct lbr_cs_sample sample = { .space = 1, .min_address = LBR_CS_PAGE_SIZE };
	struct lbr_cs_chain chain = { ips, MAX_DEPTH };
	int budget;

	sample.allowance = LBR_CS_FULL_ALLOWANCE;
	sample.budget = &budget;
	asm volatile("mov %%rsp, %1; mov %%rbp, %2; mov %%rbx, %3; lea 0(%%rip), %0"
		     : "=a"(sample.ip), "=m"(sample.regs[LBR_CS_SP]), "=m"(sample.regs[LBR_CS_BP]),
		       "=m"(sample.regs[LBR_CS_BX]));
	lbr_cs_unwind(cache, unwinder, &self, &sample, &chain);
	return chain.end == LBR_CS_WHOLE ? chain.nr : 0;
}

static __attribute__((noipa)) int by_libunwind(u64 *ips)
{
	int nr = unw_backtrace((void **)ips, MAX_DEPTH);

	asm volatile("");	/* no tail call */
	return nr;
}

static __attribute__((noipa)) double time_round(int (*unwind)(u64 *ips), u64 *ips, int *nr)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < CALLS_A_ROUND; i++)
		*nr = unwind(ips);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / CALLS_A_ROUND;
}

static __attribute__((noipa)) int compare(void)
{
	const int own_frames = 3;	/* these differ between the two */
	u64 ours[MAX_DEPTH], theirs[MAX_DEPTH];
	double best_ours = 1e9, best_theirs = 1e9;
	int nr_ours, nr_theirs;

	for (int round = 0; round < ROUNDS; round++) {
		best_ours = min_t(double, best_ours, time_round(by_unwinder, ours, &nr_ours));
		best_theirs = min_t(double, best_theirs,
				    time_round(by_libunwind, theirs, &nr_theirs));
	}
	if (nr_ours != nr_theirs || nr_ours <= own_frames ||
	    memcmp(ours + own_frames, theirs + own_frames, (nr_ours - own_frames) * sizeof(u64)))
		error(1, 0, "the chains differ (%d and %d frames)", nr_ours, nr_theirs);
	printf("%6d %12.0f %17.0f %6.2f\n", nr_ours, best_ours, best_theirs,
	       best_ours / best_theirs);
	return 0;
}

/* A cycle of functions with different frames, so that neighbours share no rule. */
static int first_level(int depth);

static __always_inline int descend(int depth, int (*next)(int depth), volatile char *locals)
{
	locals[0] = 0;
	return (depth ? next(depth - 1) : compare()) + locals[0];
}

static __attribute__((noipa)) int third_level(int depth)
{
	char locals[300];

	return descend(depth, first_level, locals);
}

static __attribute__((noipa)) int second_level(int depth)
{
	char locals[40];

	return descend(depth, third_level, locals);
}

static __attribute__((noipa)) int first_level(int depth)
{
	char locals[8];

	return descend(depth, second_level, locals);
}

int main(int argc, char **argv)
{
	static const int depths[] = { 2, 12, 40, 118 };
	const u64 stack_size = 1 << 16;

	cache = calloc(1, lbr_cs_cache_size);
	unwinder = calloc(1, lbr_cs_unwinder_size);
	if (!cache || !unwinder)
		error(1, errno, "cannot allocate");
	dl_iterate_phdr(add_code, NULL);
	self.stack = (struct lbr_cs_region){ (u64)argv - stack_size, stack_size };

	printf("frames  unwinder/ns  unw_backtrace/ns  ratio\n");
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++)
		first_level(depths[i]);
	return 0;
}
