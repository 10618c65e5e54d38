// SPDX-License-Identifier: GPL-2.0
/* A tiny ELF file with two functions, whose frames their code does not reveal. */
#include "tests/fake_kunit.h"
#include "unwind/table/rows.h"

FAKE_ASSEMBLY(elf_file,
	      "0: .byte 0x7f, 'E', 'L', 'F', 2, 1, 1; .org 0b + 16\n"
	      "   .short 3, 62; .long 1; .quad 0, 64, 8f - 0b; .long 0; .short 64, 56, 2, 64, 2, 1\n"
	      /* PT_LOAD and PT_GNU_EH_FRAME */
	      "   .long 1, 5; .quad 0, 0, 0, 9f - 0b, 9f - 0b, 4096\n"
	      "   .long 0x6474e550, 4; .quad 3f - 0b, 3f - 0b, 0, 28, 28, 4\n"
	      /* _start, a leaf, and a function that calls through a register for ever */
	      "   .org 0b + 256; call *%rax; hlt\n"
	      "   .org 0b + 264; 2: jmp .\n"
	      "   .org 0b + 272; 1: sub %rdi, %rsp; call *%rax; .rept 21; jmp .; .endr\n"
	      /* .eh_frame_hdr */
	      "   .org 0b + 320; 3: .byte 1, 0x1b, 0x03, 0x3b\n"
	      "   .long 4f - ., 2, 2b - 3b, 6f - 3b, 1b - 3b, 5f - 3b\n"
	      /* The CIE: the CFA is rsp + 8, and the return address lies below it. */
	      "4: .long 5f - . - 4, 0; .byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1\n"
	      /* The function's FDE has room for a case's instructions. The leaf has pushed r12. */
	      "5: .long 6f - . - 4, . - 4b, 1b - ., 47; .byte 0; .fill 24\n"
	      "6: .long 9f - . - 4, . - 4b, 2b - ., 2; .byte 0, 0x0e, 16, 0x8c, 2\n"
	      "9: 7: .asciz \".eh_frame\"; .org 0b + 512\n"
	      /* The section headers of .eh_frame and of the names */
	      "8: .long 0, 1; .quad 2, 4b - 0b, 4b - 0b, 9b - 4b; .org 8b + 64\n"
	      "   .long 0, 3; .quad 0, 0, 7b - 0b, 10; .org 0b + 640");

#define FILE_SIZE	640
#define INDEX_SEGMENT	120
#define IN_START	(FAKE_CODE + 258)
#define LEAF		(FAKE_CODE + 264)
#define FUNCTION	(FAKE_CODE + 272)
#define SAMPLED		(FAKE_CODE + 275)
#define BEHIND_CALL	(FAKE_CODE + 277)
#define INSTRUCTIONS	387
#define FRAMES_END	432
#define MAX_INSTRUCTIONS 24

/* In each, the CFA is rsp + 32. So are rbp + 16, r12 + 8, rax and the word at rsp. */
struct table_case {
	const char *name;
	u8 instructions[MAX_INSTRUCTIONS];
	unsigned int frames;
	enum lbr_cs_end end;
};

#define WORKS(name, instructions)	{ name, instructions, 2, LBR_CS_WHOLE }
#define FAILS(name, instructions)	{ name, instructions, 1, LBR_CS_CUT_NO_RULE }

static const struct table_case table_cases[] = {
	WORKS("offset", "\x43\x0e\x20"),
	WORKS("later rows do not count", "\x43\x0e\x20\x42\x0e\x08"),
	WORKS("rbp", "\x0e\x10\x0d\x06"),
	WORKS("r12", "\x0d\x0c"),
	WORKS("rax", "\x0c\x00\x00"),
	WORKS("signed offset", "\x12\x07\x7c"),
	WORKS("remembered row", "\x0e\x20\x0a\x41\x0e\x08\x41\x0b"),
	WORKS("a vector register's column", "\x0e\x20\x05\x11\x02"),
	WORKS("return address by an expression", "\x0e\x20\x10\x10\x02\x38\x1c"),
	WORKS("load", "\x0f\x03\x77\x00\x06"),
	/* rsp + 24 + ((rip & 15) >= 3) << 3 */
	WORKS("as in the PLT", "\x0f\x0b\x77\x18\x80\x00\x3f\x1a\x33\x2a\x33\x24\x22"),
	/* rsp - -(4 * 16 / 2) */
	WORKS("arithmetic", "\x0f\x0a\x77\x00\x34\x08\x10\x1e\x32\x1b\x1f\x1c"),
	/* 1 2 rsp rot, two drops; 32 over plus swap drop */
	WORKS("the stack", "\x0f\x0d\x31\x32\x77\x00\x17\x13\x13\x08\x20\x14\x22\x16\x13"),
	/* rsp 4; do swap + 8 swap - 1 while dup; drop */
	WORKS("a loop", "\x0f\x0e\x77\x00\x34\x16\x23\x08\x16\x31\x1c\x12\x28\xf6\xff\x13"),
	{ "undefined return address", "\x07\x10", 1, LBR_CS_WHOLE },
	FAILS("endless loop", "\x0f\x03\x2f\xfd\xff"),
	FAILS("jump out of the expression", "\x0f\x05\x77\x20\x2f\x40\x00"),
	FAILS("empty stack", "\x0f\x03\x77\x20\x1a"),
	FAILS("division by zero", "\x0f\x04\x77\x20\x30\x1b"),
	FAILS("unknown instruction", "\x0e\x20\x3f"),
	FAILS("nothing to restore", "\x0e\x20\x0b"),
	FAILS("too much to remember", "\x0e\x20\x0a\x0a\x0a\x0a\x0a"),
	FAILS("wrong offset", "\x0e\x08"),
	FAILS("another context's rsp, as in longjmp", "\x0e\x20\x09\x07\x08"),
};

static void name_table_case(const struct table_case *c, char *name)
{
	strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(table, table_cases, name_table_case);

/* Stop in the function, which is cut for want of a table. Returns a copy of the file. */
static u8 *sample(struct kunit *test, const u8 *instructions)
{
	u8 *bytes = kunit_kzalloc(test, FILE_SIZE, GFP_KERNEL);
	struct fake *fake = test->priv;
	u64 *regs = fake->sample.regs;

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	memcpy(bytes, elf_file, FILE_SIZE);
	memcpy(bytes + INSTRUCTIONS, instructions, MAX_INSTRUCTIONS);
	lbr_cs_fake_exec(fake, bytes, FILE_SIZE);
	regs[LBR_CS_AX] = regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, IN_START);
	regs[LBR_CS_R12] = regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, 0);
	regs[LBR_CS_BP] = regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, IN_START);	/* stale */
	lbr_cs_fake_push(fake, FAKE_START_STACK);
	fake->sample.ip = SAMPLED;

	lbr_cs_fake_unwind(fake);
	KUNIT_ASSERT_EQ(test, fake->chain.end, LBR_CS_CUT_NO_RULE);
	KUNIT_ASSERT_TRUE(test, fake->chain.wants_hints);
	return bytes;
}

/* Make @bytes the file @id. */
static bool load(struct kunit *test, const u8 *bytes, size_t size, u32 id)
{
	struct lbr_cs_table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	struct lbr_cs_file file = { test, bytes, size };
	struct fake *fake = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, table);
	if (!lbr_cs_read_table(&file, table))
		return false;
	fake->memory.code_region.table = table;
	fake->memory.code_region.file = id;
	return true;
}

/* By the index in the file, and by one that is made; each time cold, and then warm. */
static void follows_the_table(struct kunit *test)
{
	const struct table_case *c = test->param_value;
	struct fake *fake = test->priv;
	int round;

	for (round = 0; round < 4; round++) {
		u8 *bytes = sample(test, c->instructions);

		if (round >= 2)
			bytes[INDEX_SEGMENT] = 0;
		KUNIT_ASSERT_TRUE(test, load(test, bytes, FILE_SIZE, 1 + round / 2));
		lbr_cs_fake_unwind(fake);
		KUNIT_EXPECT_EQ_MSG(test, fake->chain.nr, c->frames, "round %d", round);
		KUNIT_EXPECT_EQ_MSG(test, fake->chain.end, c->end, "round %d", round);
		/* Tracking would cost the task at every context switch. */
		if (c->end == LBR_CS_WHOLE)
			KUNIT_EXPECT_FALSE(test, fake->chain.wants_hints);
	}
}

/* The function calls the leaf, which saves r12 and then spoils it. */
static void call_leaf(struct fake *fake)
{
	lbr_cs_fake_push(fake, BEHIND_CALL);
	lbr_cs_fake_push(fake, fake->sample.regs[LBR_CS_R12]);
	fake->sample.regs[LBR_CS_R12] = fake->sample.regs[LBR_CS_SP] + 24;
	fake->sample.ip = LEAF;
}

#define EXPECT_CHAIN(test, end, ...) \
	lbr_cs_fake_expect(test, (const u64[]){ __VA_ARGS__, 0 }, end)

static void recovers_any_register_of_a_caller(struct kunit *test)
{
	static const u8 bases[][MAX_INSTRUCTIONS] = { "\x0d\x0c", "\x0c\x00\x00" };
	struct fake *fake = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(bases); i++) {
		KUNIT_ASSERT_TRUE(test, load(test, sample(test, bases[i]), FILE_SIZE, 1 + i));
		call_leaf(fake);
		EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL, IN_START);
		EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL, IN_START);
	}
}

/* A dead entry of the ring is a call to some other function, and says nothing about this one. */
static void ring_vetoes_a_row_that_skips_a_call(struct kunit *test)
{
	static const u8 by_a_load[MAX_INSTRUCTIONS] = "\x0f\x03\x77\x00\x06";
	struct fake *fake = test->priv;

	KUNIT_ASSERT_TRUE(test, load(test, sample(test, by_a_load), FILE_SIZE, 1));
	fake->memory.nr_calls = 1;
	fake->memory.calls[0] = (struct lbr_cs_call){ FAKE_CODE + 1024, LEAF };
	EXPECT_CHAIN(test, LBR_CS_WHOLE, SAMPLED, IN_START);
	fake->memory.calls[0].to = FUNCTION;
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, SAMPLED);
}

/* The leaf's row claims a pushed word from its start on, and a stale address lies above that. */
static void leaf_overrules_a_table_without_prologue(struct kunit *test)
{
	struct fake *fake = test->priv;

	KUNIT_ASSERT_TRUE(test,
			  load(test, sample(test, table_cases[0].instructions), FILE_SIZE, 1));
	memcpy(fake->memory.code + (LEAF - FAKE_CODE), "\x90\xc3", 2);	/* nop; ret */
	fake->memory.stack[(fake->sample.regs[LBR_CS_SP] - FAKE_STACK) / 8] = IN_START;
	lbr_cs_fake_push(fake, BEHIND_CALL);
	fake->sample.ip = LEAF;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL, IN_START);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL, IN_START);
}

static void needs_one_word_a_frame_and_no_ring(struct kunit *test)
{
	static const u8 frameless[MAX_INSTRUCTIONS];
	const unsigned int depth = 1000;
	struct fake *fake = test->priv;
	unsigned int i;

	KUNIT_ASSERT_TRUE(test, load(test, sample(test, frameless), FILE_SIZE, 1));
	fake->sample.regs[LBR_CS_SP] += 24;
	for (i = 0; i < depth; i++)
		lbr_cs_fake_push(fake, BEHIND_CALL);
	fake->memory.ring_reads = 0;
	lbr_cs_fake_unwind(fake);
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_WHOLE);
	KUNIT_EXPECT_EQ(test, fake->chain.nr, depth + 2);
	/* _start has no row here, and its learned rule takes a page and its bytes. */
	KUNIT_EXPECT_LE(test, fake->memory.accesses, fake->chain.nr - 1 + 2);
	KUNIT_EXPECT_EQ(test, fake->memory.ring_reads, 0);
	KUNIT_EXPECT_FALSE(test, fake->chain.wants_hints);
}

static void rows_serve_the_same_file_only(struct kunit *test)
{
	struct fake *fake = test->priv;
	const u8 *instructions = table_cases[0].instructions;

	KUNIT_ASSERT_TRUE(test, load(test, sample(test, instructions), FILE_SIZE, 1));
	EXPECT_CHAIN(test, LBR_CS_WHOLE, SAMPLED, IN_START);

	/* Another process, further on in the row, with the table gone. */
	sample(test, instructions);
	fake->sample.ip += 32;
	fake->memory.code_region.file = 1;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, SAMPLED + 32, IN_START);
	fake->memory.code_region.file = 2;
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, SAMPLED + 32);
}

/* One process turns the bytes before an address into a call, in its own copy of the page. */
static void private_copy_vouches_for_nobody(struct kunit *test)
{
	struct fake *fake = test->priv;
	const u64 uncalled = BEHIND_CALL + 8;
	int planted;

	for (planted = 1; planted >= 0; planted--) {
		KUNIT_ASSERT_TRUE(test, load(test, sample(test, table_cases[0].instructions),
					     FILE_SIZE, 1));
		lbr_cs_fake_push(fake, uncalled);
		lbr_cs_fake_push(fake, 0);
		fake->sample.ip = LEAF;
		if (planted) {
			memcpy(fake->memory.code + uncalled - FAKE_CODE - 2, "\xff\xd0", 2);
			fake->memory.code_pages[0] |= LBR_CS_PAGE_ANONYMOUS;
		}
		lbr_cs_fake_unwind(fake);
		KUNIT_EXPECT_EQ(test, fake->chain.nr > 1 && fake->ips[1] == uncalled,
				(bool)planted);
	}
}

static void trusts_the_table_about_unreadable_code(struct kunit *test)
{
	struct fake *fake = test->priv;

	KUNIT_ASSERT_TRUE(test,
			  load(test, sample(test, table_cases[0].instructions), FILE_SIZE, 1));
	call_leaf(fake);
	fake->memory.code_pages[0] = 0;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL, IN_START);
}

static const u8 prologue[MAX_INSTRUCTIONS] = "\x43\x0e\x20";
static const u8 no_prologue[MAX_INSTRUCTIONS] = "\x0e\x20";

/* The function's return address is 0, and the stack holds @above further up. */
static void start_from_zero(struct kunit *test, const u8 *instructions, u64 cfa, u64 above)
{
	struct fake *fake = test->priv;

	KUNIT_ASSERT_TRUE(test, load(test, sample(test, instructions), FILE_SIZE, 1));
	fake->sample.regs[LBR_CS_SP] = cfa + 400;
	lbr_cs_fake_push(fake, above);
	fake->sample.regs[LBR_CS_SP] = cfa - 32;
}

static void zero_return_address_is_a_root(struct kunit *test)
{
	const u64 cfa = FAKE_STACK + 1024;
	struct fake *fake = test->priv;

	start_from_zero(test, prologue, cfa, 0);
	call_leaf(fake);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL);

	/* In these, the table may be wrong. */
	start_from_zero(test, prologue, cfa, IN_START);
	call_leaf(fake);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, LEAF, BEHIND_CALL);
	start_from_zero(test, no_prologue, cfa, 0);
	call_leaf(fake);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, LEAF, BEHIND_CALL);
	start_from_zero(test, prologue, cfa + 8, 0);
	call_leaf(fake);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, LEAF, BEHIND_CALL);
	start_from_zero(test, prologue, cfa, 0);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, SAMPLED);
}

static void zero_return_address_needs_no_list_of_mappings(struct kunit *test)
{
	const u64 cfa = FAKE_STACK + 1024, absent = 0x799900a3;
	struct fake *fake = test->priv;

	start_from_zero(test, prologue, cfa, absent);
	call_leaf(fake);
	fake->memory.other_region.kind = LBR_CS_REGION_UNKNOWN;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, LEAF, BEHIND_CALL);

	fake->memory.other_region.kind = LBR_CS_REGION_UNREAD_FILE;
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_NE(test, fake->chain.end, LBR_CS_WHOLE);
}

static void refuses_a_short_file(struct kunit *test)
{
	const u8 *bytes = sample(test, table_cases[0].instructions);
	size_t size;

	for (size = 0; size <= FRAMES_END; size++)
		KUNIT_EXPECT_EQ_MSG(test, load(test, bytes, size, 1), size == FRAMES_END,
				    "%zu bytes", size);
}

/* An NMI can interrupt a writer. */
static void skips_a_set_that_is_being_written(struct kunit *test)
{
	struct lbr_cs_rows *rows = (struct lbr_cs_rows *)((struct fake *)test->priv)->cache;
	struct lbr_cs_row_set *set = lbr_cs_row_set(rows, 1);
	u64 row;

	lbr_cs_cache_row(rows, 1, &(struct lbr_cs_cached_row){ .rule.usual = 100 });
	set->sequence++;
	KUNIT_EXPECT_FALSE(test, lbr_cs_find_cached_row(rows, 1, false, 0, &row));
	lbr_cs_cache_row(rows, 1, &(struct lbr_cs_cached_row){ .rule.usual = 200 });
	KUNIT_EXPECT_EQ(test, set->sequence % 2, 1);
	set->sequence++;
	KUNIT_ASSERT_TRUE(test, lbr_cs_find_cached_row(rows, 1, false, 0, &row));
	KUNIT_EXPECT_EQ(test, row, 100);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(follows_the_table, table_gen_params),
	KUNIT_CASE(recovers_any_register_of_a_caller),
	KUNIT_CASE(ring_vetoes_a_row_that_skips_a_call),
	KUNIT_CASE(leaf_overrules_a_table_without_prologue),
	KUNIT_CASE(needs_one_word_a_frame_and_no_ring),
	KUNIT_CASE(rows_serve_the_same_file_only),
	KUNIT_CASE(private_copy_vouches_for_nobody),
	KUNIT_CASE(trusts_the_table_about_unreadable_code),
	KUNIT_CASE(zero_return_address_is_a_root),
	KUNIT_CASE(zero_return_address_needs_no_list_of_mappings),
	KUNIT_CASE(refuses_a_short_file),
	KUNIT_CASE(skips_a_set_that_is_being_written),
	{}
};

static struct kunit_suite table_suite = {
	.name = "lbr_callstack_table",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(table_suite);
