// SPDX-License-Identifier: GPL-2.0
/* A tiny ELF file with one function, whose frame its code does not reveal. */
#include "tests/fake_kunit.h"
#include "unwind/code/learned.h"

FAKE_ASSEMBLY(elf_file,
	      "0: .byte 0x7f, 'E', 'L', 'F', 2, 1, 1; .org 0b + 16\n"
	      "   .short 3, 62; .long 1; .quad 0, 64, 0; .long 0; .short 64, 56, 2, 0, 0, 0\n"
	      /* PT_LOAD and PT_GNU_EH_FRAME */
	      "   .long 1, 5; .quad 0, 0, 0, 9f - 0b, 9f - 0b, 4096\n"
	      "   .long 0x6474e550, 4; .quad 3f - 0b, 3f - 0b, 0, 20, 20, 4\n"
	      /* _start, and the function */
	      "   .org 0b + 256; call *%rax; hlt\n"
	      "   .org 0b + 272; 1: sub %rdi, %rsp; .rept 22; jmp .; .endr; .org 0b + 320\n"
	      /* .eh_frame_hdr */
	      "3: .byte 1, 0x1b, 0x03, 0x3b; .long 4f - ., 1, 1b - 3b, 5f - 3b\n"
	      /* The CIE: the CFA is rsp + 8, and the return address lies below it. */
	      "4: .long 5f - . - 4, 0; .byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1\n"
	      /* The FDE, with room for a case's instructions. */
	      "5: .long 9f - . - 4, . - 4b, 1b - ., 47; .byte 0; .fill 16\n"
	      "9: .org 0b + 512");

#define FILE_SIZE	512
#define IN_START	(FAKE_CODE + 258)
#define SAMPLED		275
#define INSTRUCTIONS	379
#define MAX_INSTRUCTIONS 16

/* In each, the return address is at rsp + 24, which rbp + 8 and *rsp - 8 are too. */
struct table_case {
	const char *name;
	u8 instructions[MAX_INSTRUCTIONS];
	unsigned int frames;
	enum lbr_cs_end end;
};

static const struct table_case table_cases[] = {
	{ "offset", "\x43\x0e\x20", 2, LBR_CS_WHOLE },
	{ "later rows do not count", "\x43\x0e\x20\x41\x0e\x08", 2, LBR_CS_WHOLE },
	{ "register", "\x0e\x10\x0d\x06", 2, LBR_CS_WHOLE },
	{ "remembered row", "\x0e\x20\x0a\x41\x0e\x08\x41\x0b", 2, LBR_CS_WHOLE },
	{ "expression with a load", "\x0f\x03\x77\x00\x06", 2, LBR_CS_WHOLE },
	{ "undefined return address", "\x07\x10", 1, LBR_CS_WHOLE },
	{ "unknown expression", "\x0f\x03\x77\x20\x1a", 1, LBR_CS_CUT_NO_RULE },
	{ "unknown instruction", "\x0e\x20\x3f", 1, LBR_CS_CUT_NO_RULE },
	{ "nothing to restore", "\x0e\x20\x0b", 1, LBR_CS_CUT_NO_RULE },
	{ "too much to remember", "\x0e\x20\x0a\x0a\x0a\x0a\x0a", 1, LBR_CS_CUT_NO_RULE },
	{ "wrong offset", "\x0e\x08", 1, LBR_CS_CUT_NO_RULE },
};

static void name_table_case(const struct table_case *c, char *name)
{
	strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(table, table_cases, name_table_case);

/* Sample the function, which is cut and asks for a study. Returns a copy of the file. */
static u8 *sample(struct kunit *test, const u8 *instructions)
{
	u8 *bytes = kunit_kzalloc(test, FILE_SIZE, GFP_KERNEL);
	struct fake *fake = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	memcpy(bytes, elf_file, FILE_SIZE);
	memcpy(bytes + INSTRUCTIONS, instructions, MAX_INSTRUCTIONS);
	lbr_cs_fake_exec(fake, bytes, FILE_SIZE);
	lbr_cs_fake_push(fake, IN_START);
	lbr_cs_fake_push(fake, 0);
	fake->sample.regs[LBR_CS_BP] = fake->sample.regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, IN_START);	/* stale */
	lbr_cs_fake_push(fake, FAKE_START_STACK);
	fake->sample.ip = FAKE_CODE + SAMPLED;

	lbr_cs_fake_unwind(fake);
	KUNIT_ASSERT_EQ(test, fake->chain.end, LBR_CS_CUT_NO_RULE);
	KUNIT_ASSERT_EQ(test, fake->memory.wanted_study, fake->sample.ip);
	return bytes;
}

static void study(struct fake *fake, const u8 *bytes, size_t size, u64 space)
{
	struct lbr_cs_file file = { bytes, size };

	lbr_cs_study(fake->cache, &file, space, fake->sample.ip, fake->memory.code_pages[0],
		     SAMPLED);
	fake->memory.wanted_study = 0;
	lbr_cs_fake_unwind(fake);
}

static void reads_the_table(struct kunit *test)
{
	const struct table_case *c = test->param_value;
	struct fake *fake = test->priv;
	u8 *bytes = sample(test, c->instructions);

	study(fake, bytes, FILE_SIZE, fake->sample.space);
	KUNIT_EXPECT_EQ(test, fake->chain.nr, c->frames);
	KUNIT_EXPECT_EQ(test, fake->chain.end, c->end);
	KUNIT_EXPECT_NE(test, fake->memory.wanted_study, fake->sample.ip);
}

static void serves_the_whole_row(struct kunit *test)
{
	struct fake *fake = test->priv;
	u8 *bytes = sample(test, table_cases[0].instructions);

	study(fake, bytes, FILE_SIZE, fake->sample.space);
	fake->sample.ip += 32;
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_WHOLE);

	/* Not once the studied code has been replaced. */
	fake->memory.code[SAMPLED]++;
	fake->sample.ip += 2;
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_CUT_NO_RULE);
}

static void serves_only_who_asked(struct kunit *test)
{
	struct fake *fake = test->priv;
	u8 *bytes = sample(test, table_cases[0].instructions);

	study(fake, bytes, FILE_SIZE, fake->sample.space + 1);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_CUT_NO_RULE);
}

static void refuses_another_file(struct kunit *test)
{
	struct fake *fake = test->priv;
	u8 *bytes = sample(test, table_cases[0].instructions);

	bytes[SAMPLED]++;
	study(fake, bytes, FILE_SIZE, fake->sample.space);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_CUT_NO_RULE);
}

static void refuses_a_short_file(struct kunit *test)
{
	struct fake *fake = test->priv;
	size_t size;

	for (size = 0; size < INSTRUCTIONS; size += 7) {
		u8 *bytes = sample(test, table_cases[0].instructions);

		study(fake, bytes, size, fake->sample.space);
		KUNIT_EXPECT_EQ_MSG(test, fake->chain.end, LBR_CS_CUT_NO_RULE, "%zu bytes", size);
	}
}

/* An NMI can interrupt the worker in the middle of a write. */
static void skips_an_entry_that_is_being_written(struct kunit *test)
{
	struct lbr_cs_key key = { .address = FAKE_CODE, .space = 1, .page = FAKE_FILE_PAGE };
	struct lbr_cs_rule first = { .offset = 8 }, second = { .offset = 24 }, found;
	struct lbr_cs_cache *cache = ((struct fake *)test->priv)->cache;
	struct lbr_cs_cache_entry *entry = lbr_cs_cache_set(cache, &key);

	lbr_cs_cache_store(cache, &key, &first);
	entry->sequence++;
	KUNIT_EXPECT_FALSE(test, lbr_cs_cache_find(cache, &key, &found));
	lbr_cs_cache_store(cache, &key, &second);
	entry->sequence++;
	KUNIT_ASSERT_TRUE(test, lbr_cs_cache_find(cache, &key, &found));
	KUNIT_EXPECT_EQ(test, found.offset, first.offset);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(reads_the_table, table_gen_params),
	KUNIT_CASE(serves_the_whole_row),
	KUNIT_CASE(serves_only_who_asked),
	KUNIT_CASE(refuses_another_file),
	KUNIT_CASE(refuses_a_short_file),
	KUNIT_CASE(skips_an_entry_that_is_being_written),
	{}
};

static struct kunit_suite study_suite = {
	.name = "lbr_callstack_study",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(study_suite);
