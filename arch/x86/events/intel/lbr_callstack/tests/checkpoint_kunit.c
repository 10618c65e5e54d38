// SPDX-License-Identifier: GPL-2.0
/* Checkpoints change no row, and bound the cost of a lookup in a function of any length. */
#include <linux/prandom.h>

#include "tests/fake_kunit.h"
#include "unwind/table/cfi.h"

#define SEEDS		8
#define FUNCTIONS	3
#define FUNCTION_SIZE	0x10000
#define MAX_FDE		3000
#define AMPLE_BUDGET	10000000
/* A third of what a sample gets on PREEMPT_RT. */
#define MAX_COST	21000

static const u8 cie[] = {
	0x14, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0
};

struct builder {
	struct rnd_state random;
	struct lbr_cs_table table;
	struct lbr_cs_index_entry index[FUNCTIONS];
	u8 frames[sizeof(cie) + FUNCTIONS * (MAX_FDE + 64)];
};

static void append(struct builder *builder, u32 value, size_t size)
{
	memcpy(builder->frames + builder->table.frames_size, &value, size);
	builder->table.frames_size += size;
}

/* Each is an opcode in the low byte, and then its operand. */
static void append_instruction(struct builder *builder, bool *remembers)
{
	u32 choice = prandom_u32_state(&builder->random), operand = choice >> 8;

	if (choice % 64 == 0) {
		append(builder, *remembers ? 0x0b : 0x0a, 1);	/* restore or remember the row */
		*remembers = !*remembers;
	} else if (choice % 4 == 0) {
		append(builder, 0x41 + operand % 4, 1);		/* advance */
	} else if (choice % 4 == 1) {
		append(builder, 0x0e | (operand & 0x78) << 8, 2);	/* the CFA's offset */
	} else if (choice % 4 == 2) {
		append(builder, 0x80 | (operand & 0x0f0f), 2);	/* save a register */
	} else {
		append(builder, 0xc0 | (operand & 0x0f), 1);	/* restore one */
	}
}

static void append_fde(struct builder *builder, unsigned int function, u32 size)
{
	u32 start = builder->table.frames_size, length;
	bool remembers = false;

	builder->index[function] = (struct lbr_cs_index_entry){ function * FUNCTION_SIZE, start };
	append(builder, 0, 4);
	append(builder, start + 4, 4);
	append(builder, function * FUNCTION_SIZE - (start + 8), 4);
	append(builder, FUNCTION_SIZE, 4);
	append(builder, 0, 1);
	while (builder->table.frames_size - start < size)
		append_instruction(builder, &remembers);
	length = builder->table.frames_size - start - 4;
	memcpy(builder->frames + start, &length, sizeof(length));
}

static void build(struct builder *builder, u64 seed)
{
	unsigned int function;

	prandom_seed_state(&builder->random, seed);
	builder->table = (struct lbr_cs_table){
		.frames = builder->frames, .frames_size = sizeof(cie), .index = builder->index,
		.count = FUNCTIONS, .code = {{ .size = FUNCTIONS * FUNCTION_SIZE }},
	};
	memcpy(builder->frames, cie, sizeof(cie));
	append_fde(builder, 0, MAX_FDE);
	for (function = 1; function < FUNCTIONS; function++)
		append_fde(builder, function, prandom_u32_state(&builder->random) % MAX_FDE);
}

static bool same_row(const struct lbr_cs_row *a, const struct lbr_cs_row *b)
{
	unsigned int column;

	for (column = 0; column < LBR_CS_NR_COLUMNS; column++)
		if ((a->changed & BIT(column)) && (a->recovery[column] != b->recovery[column] ||
						   a->operand[column] != b->operand[column]))
			return false;
	return a->changed == b->changed && a->cfa_offset == b->cfa_offset &&
	       a->cfa_register == b->cfa_register;
}

/* Return the cost of the lookup without checkpoints. */
static int compare_at(struct kunit *test, const struct lbr_cs_table *plain,
		      const struct lbr_cs_table *table, u64 offset)
{
	int plain_budget = AMPLE_BUDGET, budget = MAX_COST;
	struct lbr_cs_found_row expected, found;

	KUNIT_ASSERT_TRUE(test, lbr_cs_find_row(plain, offset, &plain_budget, &expected));
	KUNIT_ASSERT_TRUE_MSG(test, lbr_cs_find_row(table, offset, &budget, &found), "at %#llx",
			      offset);
	KUNIT_ASSERT_TRUE_MSG(test, same_row(&found.row, &expected.row) &&
			      found.before == expected.before && found.after == expected.after &&
			      found.rewrites_frame == expected.rewrites_frame, "at %#llx", offset);
	return AMPLE_BUDGET - plain_budget;
}

static void long_fdes_give_the_same_rows_at_a_bounded_cost(struct kunit *test)
{
	struct builder *builder = kunit_kzalloc(test, sizeof(*builder), GFP_KERNEL);
	struct lbr_cs_file file = { test };
	struct lbr_cs_table table;
	u64 seed, start, offset;

	KUNIT_ASSERT_NOT_NULL(test, builder);
	for (seed = 0; seed < SEEDS; seed++) {
		build(builder, seed);
		table = builder->table;
		KUNIT_ASSERT_TRUE(test, lbr_cs_make_checkpoints(&file, &table));
		for (start = 0; start < FUNCTIONS * FUNCTION_SIZE; start += FUNCTION_SIZE)
			for (offset = seed; offset < MAX_FDE / 2; offset += SEEDS + 1)
				compare_at(test, &builder->table, &table, start + offset);
		KUNIT_EXPECT_GT(test, compare_at(test, &builder->table, &table, FUNCTION_SIZE - 1),
				5 * MAX_COST);
	}
}

static void a_spent_budget_gives_no_row(struct kunit *test)
{
	struct builder *builder = kunit_kzalloc(test, sizeof(*builder), GFP_KERNEL);
	struct lbr_cs_found_row found;
	int budget = MAX_COST;

	KUNIT_ASSERT_NOT_NULL(test, builder);
	build(builder, 0);
	KUNIT_EXPECT_FALSE(test,
			   lbr_cs_find_row(&builder->table, FUNCTION_SIZE - 1, &budget, &found));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(long_fdes_give_the_same_rows_at_a_bounded_cost),
	KUNIT_CASE(a_spent_budget_gives_no_row),
	{}
};

static struct kunit_suite checkpoint_suite = {
	.name = "lbr_callstack_checkpoint",
	.test_cases = cases,
};

kunit_test_suite(checkpoint_suite);
