// SPDX-License-Identifier: GPL-2.0
/*
 * The reader of unwind tables on any file, and the unwinder on what it has read.
 * The samples lie around the entry point, and the stack leads back there.
 */
#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "unwind/table/table.h"
#include "unwind/unwind.h"

#define CODE		0x400000
#define STACK		0x7ffe00000000
#define STACK_SIZE	4096
#define REACH		256
#define MAX_FRAMES	8
#define MAX_READS	2000
/* The dearest piece of work that may start with the budget all but spent. */
#define MAX_OVERDRAFT	8000

struct lbr_cs_file {
	const u8 *bytes;
	size_t size;
	unsigned int reads;
};

struct lbr_cs_memory {
	struct lbr_cs_region code, other;
	u64 entry;
};

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	assert(++file->reads < MAX_READS);
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(buffer, file->bytes + offset, size);
	return true;
}

/* No size that a file claims gets more memory than the file could fill. */
void *lbr_cs_alloc_table_part(struct lbr_cs_file *file, size_t size)
{
	assert(size <= 2 * file->size);
	return malloc(size);
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	return address - CODE < memory->code.size ? &memory->code : &memory->other;
}

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	if (address - CODE < memory->code.size)
		return LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE;
	return address - STACK < STACK_SIZE ? LBR_CS_PAGE_PRESENT : 0;
}

/* All code is the opcode of a call, so that every address passes the check. */
bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	memset(buffer, 0xe8, size);
	return lbr_cs_page(memory, address);
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	*word = address & 8 ? memory->entry + address % REACH : address + 32;
	return address - STACK < STACK_SIZE;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	return 0;
}

static void unwind_around(const struct lbr_cs_table *table, u64 entry)
{
	static struct lbr_cs_sample sample = { .min_address = 1 << 16 };
	static void *cache, *unwinder;
	struct lbr_cs_memory memory = {
		.code = { CODE, 1 << 20, CODE, table, ++sample.space, LBR_CS_REGION_FILE },
		.entry = CODE + entry,
	};
	u64 ips[MAX_FRAMES];

	if (!cache) {
		cache = calloc(1, lbr_cs_cache_size);
		unwinder = calloc(1, lbr_cs_unwinder_size);
	}
	for (int reg = 0; reg < LBR_CS_NR_REGS; reg++)
		sample.regs[reg] = STACK + 8 + (reg != LBR_CS_SP) * 24;
	for (u64 step = 0; step < REACH; step += 13) {
		struct lbr_cs_chain chain = { ips, MAX_FRAMES };
		int budget;

		sample.ip = memory.entry + step;
		sample.allowance.initial = LBR_CS_BUDGET / 20;
		sample.budget = &budget;
		lbr_cs_unwind(cache, unwinder, &memory, &sample, &chain);
		assert(chain.nr <= MAX_FRAMES && budget > -MAX_OVERDRAFT);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct lbr_cs_file file = { data, size };
	struct lbr_cs_table table = {};
	Elf64_Ehdr header;

	if (lbr_cs_read_table(&file, &table)) {
		memcpy(&header, data, sizeof(header));
		unwind_around(&table, header.e_entry);
	}
	free(table.frames);
	free(table.index);
	free(table.checkpoints);
	return 0;
}
