// SPDX-License-Identifier: GPL-2.0
/*
 * The unwinder on any registers, ring, stack and code. The input's 16-bit words
 * stand for pointers, so that mutations keep hitting code and stack.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <uapi/linux/lbr_callstack.h>

#include "unwind/unwind.h"

#define CODE_PAGES	3
#define CODE_AREA	0x400000
/* The input's code straddles the first two pages. */
#define CODE		(CODE_AREA + LBR_CS_PAGE_SIZE - 128)
#define STACK		0x7ffe00000000
#define STACK_WORDS	48
#define CALLS		4
#define MAX_FRAMES	32
#define MAX_ACCESSES	50000

struct input {
	u8 page_flags[CODE_PAGES], nr_calls;
	u16 ip, regs[LBR_CS_NR_REGS], calls[CALLS][2], stack[STACK_WORDS];
	u8 code[512];
};

struct lbr_cs_memory {
	u8 code[CODE_PAGES * LBR_CS_PAGE_SIZE];
	u64 stack[STACK_WORDS];
	const u8 *page_flags;
	unsigned int accesses, nr_calls;
	struct lbr_cs_call calls[CALLS];
	struct lbr_cs_region region;
};

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	u64 page = (address - CODE_AREA) / LBR_CS_PAGE_SIZE;
	u8 flags;

	assert(++memory->accesses < MAX_ACCESSES);
	if (page >= CODE_PAGES)
		return address - STACK < sizeof(memory->stack) ? LBR_CS_PAGE_PRESENT : 0;
	flags = (memory->page_flags[page] & 15) ^ (LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE);
	return flags & LBR_CS_PAGE_PRESENT ? page * LBR_CS_PAGE_SIZE | flags : 0;
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	assert(size && size <= LBR_CS_PAGE_SIZE);
	if (!lbr_cs_page(memory, address) || !lbr_cs_page(memory, address + size - 1))
		return false;
	if (address >= STACK)
		memcpy(buffer, (u8 *)memory->stack + (address - STACK), size);
	else
		memcpy(buffer, memory->code + (address - CODE_AREA), size);
	return true;
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return lbr_cs_read(memory, address, word, sizeof(*word));
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	u64 page = (address - CODE_AREA) / LBR_CS_PAGE_SIZE;

	memory->region.kind = LBR_CS_REGION_NO_CODE;
	if (page < CODE_PAGES)
		memory->region.kind = LBR_CS_REGION_FILE -
				      (memory->page_flags[page] >> 4) % LBR_CS_REGION_FILE;
	return &memory->region;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	*calls = memory->calls;
	return memory->nr_calls;
}

void *lbr_cs_alloc_table_part(struct lbr_cs_file *file, size_t size)
{
	abort();
}

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	abort();
}

static u64 pointer(u16 word)
{
	u64 offset = word >> 2;

	switch (word & 3) {
	case 0:
		return CODE + offset % 512;
	case 1:
		return STACK + offset % (8 * STACK_WORDS);
	case 2:
		return offset;
	default:
		return -offset;
	}
}

static void check(const struct lbr_cs_sample *sample, const struct lbr_cs_chain *chain)
{
	assert(chain->length <= chain->max && chain->end < LBR_CS_NR_ENDS);
	assert(chain->length == chain->nr ||
	       (chain->length >= chain->nr + 2 && chain->end != LBR_CS_WHOLE));
	assert(chain->nr ? chain->ip[0] == sample->ip : chain->end == LBR_CS_CUT_LOW_ADDRESS);
	for (unsigned int i = 0; i < chain->length; i++)
		assert(i == chain->nr ? chain->ip[i] == LBR_CALLSTACK_CUT :
		       chain->ip[i] >= sample->min_address && lbr_cs_is_user_address(chain->ip[i]));
}

/* Every reported caller has evidence beyond what only confirms a proposal. */
static void check_frame(unsigned int index, u64 ip, u64 sp, unsigned int method, u16 evidence)
{
	assert(index && index < MAX_FRAMES && lbr_cs_method_name(method));
	assert(evidence &
	       ~(LBR_CS_THIS_STACK | LBR_CS_CACHED | LBR_CS_RBP | LBR_CS_RING | LBR_CS_ABI));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct lbr_cs_sample sample = { .min_address = 1 << 16 };
	static struct lbr_cs_memory memory;
	static void *cache, *unwinder;
	struct input input = {};
	u64 ips[MAX_FRAMES];

	if (!cache) {
		cache = calloc(1, lbr_cs_cache_size);
		unwinder = calloc(1, lbr_cs_unwinder_size);
	}
	memcpy(&input, data, min(size, sizeof(input)));
	memcpy(memory.code + (CODE - CODE_AREA), input.code, sizeof(input.code));
	memory.page_flags = input.page_flags;
	for (int i = 0; i < STACK_WORDS; i++)
		memory.stack[i] = pointer(input.stack[i]);
	for (int i = 0; i < LBR_CS_NR_REGS; i++)
		sample.regs[i] = pointer(input.regs[i] ^ (i == LBR_CS_SP));
	for (int i = 0; i < CALLS; i++) {
		memory.calls[i].from = pointer(input.calls[i][0]);
		memory.calls[i].to = pointer(input.calls[i][1]);
	}
	sample.ip = pointer(input.ip & ~1);
	memory.nr_calls = input.nr_calls % (CALLS + 1);
	sample.start_stack = STACK + sizeof(memory.stack);
	sample.space++;

	/* Cold, with what it has learned, and then frame by frame. */
	for (int round = 0; round < 3; round++) {
		struct lbr_cs_chain chain = { ips, MAX_FRAMES,
					      .trace = round == 1 ? NULL : check_frame };
		int budget;

		sample.allowance = LBR_CS_FULL_ALLOWANCE;
		sample.budget = &budget;
		memory.accesses = 0;
		lbr_cs_unwind(cache, unwinder, &memory, &sample, &chain);
		check(&sample, &chain);
	}
	return 0;
}
