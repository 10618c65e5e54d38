// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/slab.h>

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

void lbr_cs_want_page(struct lbr_cs_memory *memory, u64 address)
{
	memory->wanted_page = address & -(u64)LBR_CS_PAGE_SIZE;
}

void lbr_cs_want_study(struct lbr_cs_memory *memory, u64 address, u64 page)
{
	memory->wanted_study = address;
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
	fake->scratch = kvzalloc(lbr_cs_scratch_size, GFP_KERNEL);
	return fake->cache && fake->scratch ? 0 : -ENOMEM;
}

void lbr_cs_fake_exit(struct kunit *test)
{
	struct fake *fake = test->priv;

	if (fake) {
		kvfree(fake->cache);
		kvfree(fake->scratch);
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
	fake->chain = (struct lbr_cs_chain){ fake->ips, LBR_CS_MAX_FRAMES };
	fake->sample = (struct lbr_cs_sample){
		.regs[LBR_CS_SP] = FAKE_START_STACK,
		.calls = fake->calls,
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
	lbr_cs_unwind(fake->cache, fake->scratch, &fake->memory, &fake->sample, &fake->chain);
}

void lbr_cs_fake_expect(struct kunit *test, const u64 *ips, enum lbr_cs_end end)
{
	struct fake *fake = test->priv;
	unsigned int i;

	lbr_cs_fake_unwind(fake);
	for (i = 0; ips[i] && i < fake->chain.nr; i++)
		KUNIT_EXPECT_EQ_MSG(test, fake->ips[i], ips[i], "frame %u", i);
	KUNIT_EXPECT_EQ_MSG(test, ips[i], 0, "only %u frames", i);
	KUNIT_EXPECT_EQ(test, fake->chain.nr, i);
	KUNIT_EXPECT_EQ(test, fake->chain.end, end);
}

MODULE_DESCRIPTION("Tests of lbr_callstack's decoder and unwinder");
MODULE_LICENSE("GPL");
