// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/slab.h>
#include <uapi/linux/lbr_callstack.h>

#include "tests/fake_kunit.h"

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	memory->accesses++;
	if (address - FAKE_CODE < sizeof(memory->code))
		return memory->code_pages[(address - FAKE_CODE) / LBR_CS_PAGE_SIZE];
	if (address - FAKE_STACK < sizeof(memory->stack))
		return LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_WRITABLE | LBR_CS_PAGE_ANONYMOUS;
	return 0;
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	if (!lbr_cs_page(memory, address) || !lbr_cs_page(memory, address + size - 1))
		return false;
	memory->accesses--;
	if (address >= FAKE_STACK)
		memcpy(buffer, (u8 *)memory->stack + (address - FAKE_STACK), size);
	else
		memcpy(buffer, memory->code + (address - FAKE_CODE), size);
	return true;
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return lbr_cs_read(memory, address, word, sizeof(*word));
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	return address - FAKE_CODE < sizeof(memory->code) ? &memory->code_region :
							    &memory->other_region;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	memory->ring_reads++;
	*calls = memory->calls;
	return memory->nr_calls;
}

void *lbr_cs_alloc_table_part(struct lbr_cs_file *file, size_t size)
{
	return kunit_kmalloc(file->test, size, GFP_KERNEL);
}

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(buffer, file->bytes + offset, size);
	return true;
}

int lbr_cs_fake_init(struct kunit *test)
{
	struct fake *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);

	if (!fake)
		return -ENOMEM;
	test->priv = fake;
	fake->cache = kvzalloc(lbr_cs_cache_size, GFP_KERNEL);
	fake->unwinder = kvzalloc(lbr_cs_unwinder_size, GFP_KERNEL);
	return fake->cache && fake->unwinder ? 0 : -ENOMEM;
}

void lbr_cs_fake_exit(struct kunit *test)
{
	struct fake *fake = test->priv;

	if (fake) {
		kvfree(fake->cache);
		kvfree(fake->unwinder);
	}
}

void lbr_cs_fake_exec(struct fake *fake, const u8 *code, size_t size)
{
	struct lbr_cs_memory *memory = &fake->memory;
	int i;

	memset(memory, 0, sizeof(*memory));
	memcpy(memory->code, code, size);
	for (i = 0; i < FAKE_CODE_PAGES; i++)
		memory->code_pages[i] = (i + 1) * LBR_CS_PAGE_SIZE | FAKE_FILE_PAGE;
	memory->code_region = (struct lbr_cs_region){
		FAKE_CODE, sizeof(memory->code), FAKE_CODE, .kind = LBR_CS_REGION_FILE,
	};
	fake->budget = LBR_CS_BUDGET;
	fake->chain = (struct lbr_cs_chain){ fake->ips, LBR_CS_MAX_FRAMES };
	fake->sample = (struct lbr_cs_sample){
		.regs[LBR_CS_SP] = FAKE_START_STACK,
		.budget = &fake->left,
		.space = fake->sample.space + 1,
		.start_stack = FAKE_START_STACK,
		.min_address = 1 << 16,
	};
}

void lbr_cs_fake_push(struct fake *fake, u64 word)
{
	fake->sample.regs[LBR_CS_SP] -= 8;
	fake->memory.stack[(fake->sample.regs[LBR_CS_SP] - FAKE_STACK) / 8] = word;
}

void lbr_cs_fake_unwind(struct fake *fake)
{
	fake->memory.accesses = 0;
	fake->sample.allowance = LBR_CS_FULL_ALLOWANCE;
	fake->sample.allowance.initial = fake->budget;
	lbr_cs_unwind(fake->cache, fake->unwinder, &fake->memory, &fake->sample, &fake->chain);
}

void lbr_cs_fake_expect(struct kunit *test, const u64 *ips, enum lbr_cs_end end)
{
	struct fake *fake = test->priv;
	unsigned int i, length;

	lbr_cs_fake_unwind(fake);
	length = fake->chain.nr;
	for (i = 0; ips[i]; i++)
		if (ips[i] == LBR_CALLSTACK_CUT)
			length = fake->chain.length;
	for (i = 0; ips[i] && i < length; i++)
		KUNIT_EXPECT_EQ_MSG(test, fake->ips[i], ips[i], "frame %u", i);
	KUNIT_EXPECT_EQ_MSG(test, ips[i], 0, "only %u frames", i);
	KUNIT_EXPECT_EQ(test, length, i);
	KUNIT_EXPECT_EQ(test, fake->chain.end, end);
}

MODULE_DESCRIPTION("Tests of lbr_callstack's decoder and unwinder");
MODULE_LICENSE("GPL");
