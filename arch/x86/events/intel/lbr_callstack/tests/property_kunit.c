// SPDX-License-Identifier: GPL-2.0
/* Seeded random programs and stacks. A failure prints its seed. */
#include <linux/prandom.h>

#include "tests/fake_kunit.h"

#define MAX_DEPTH	12
#define FUNCTION_SIZE	128
#define SEEDS		300

/* What the bounds on steps and on scanned words add up to, with room to spare. */
#define MAX_ACCESSES	50000

struct builder {
	struct fake *fake;
	struct rnd_state random;
	u64 next;		/* where code is emitted */
	u64 returns[MAX_DEPTH + 1];
};

static u32 below(struct builder *b, u32 limit)
{
	return prandom_u32_state(&b->random) % limit;
}

static void emit_bytes(struct builder *b, const void *bytes, size_t size)
{
	memcpy(b->fake->memory.code + (b->next - FAKE_CODE), bytes, size);
	b->next += size;
}

#define emit(b, ...) emit_bytes(b, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

static u64 entry_of(unsigned int level)
{
	return FAKE_CODE + level * FUNCTION_SIZE;
}

static void emit_call(struct builder *b, unsigned int level)
{
	s32 distance = entry_of(level + 1) - (b->next + 5);

	if (below(b, 3)) {
		emit(b, 0xe8);
		emit_bytes(b, &distance, sizeof(distance));
	} else {
		emit(b, 0xff, 0xd0);
	}
	b->returns[level] = b->next;
}

/* Emit a function that calls the next, and give it a frame full of stale return addresses. */
static void add_function(struct builder *b, unsigned int level)
{
	unsigned int pushes = below(b, 5), locals = 2 * below(b, 7), i;
	u64 *regs = b->fake->sample.regs;
	bool frame_pointer = below(b, 2);

	locals += (frame_pointer + pushes + 1) % 2;
	b->next = entry_of(level);
	lbr_cs_fake_push(b->fake, b->returns[level - 1]);
	if (frame_pointer) {
		emit(b, 0x55, 0x48, 0x89, 0xe5);
		lbr_cs_fake_push(b->fake, regs[LBR_CS_BP]);
		regs[LBR_CS_BP] = regs[LBR_CS_SP];
	}
	for (i = 0; i < pushes; i++)
		emit(b, 0x41, 0x54 + i);
	emit(b, 0x48, 0x83, 0xec, 8 * locals);
	for (i = 0; i < pushes + locals; i++)
		lbr_cs_fake_push(b->fake, below(b, 2) ? b->returns[below(b, level)] : below(b, 99));

	emit_call(b, level);
	if (!below(b, 4)) {
		emit(b, 0xeb, 0xfe);	/* it never returns */
		return;
	}
	emit(b, 0x48, 0x83, 0xc4, 8 * locals);
	while (pushes--)
		emit(b, 0x41, 0x5c + pushes);
	if (frame_pointer)
		emit(b, 0x5d);
	emit(b, 0xc3);
}

static void begin(struct builder *b, struct fake *fake, u64 seed)
{
	*b = (struct builder){ .fake = fake, .next = FAKE_CODE };
	prandom_seed_state(&b->random, seed);
	lbr_cs_fake_exec(fake, "", 0);
}

static void programs_unwind_exactly(struct kunit *test)
{
	struct fake *fake = test->priv;
	unsigned int depth, level;
	struct builder b;
	u64 seed;

	for (seed = 0; seed < SEEDS; seed++) {
		begin(&b, fake, seed);
		memset(fake->memory.code, 0xcc, sizeof(fake->memory.code));
		emit_call(&b, 0);
		emit(&b, 0xf4);
		depth = 1 + below(&b, MAX_DEPTH);
		for (level = 1; level <= depth; level++)
			add_function(&b, level);

		/* The ring has lost any number of the oldest calls. */
		fake->sample.ip = b.returns[depth];
		fake->memory.nr_calls = below(&b, depth + 1);
		for (level = 0; level < depth; level++)
			fake->memory.calls[depth - 1 - level] =
				(struct lbr_cs_call){ b.returns[level] - 2, entry_of(level + 1) };

		lbr_cs_fake_unwind(fake);
		KUNIT_ASSERT_EQ_MSG(test, fake->chain.end, LBR_CS_WHOLE, "seed %llu", seed);
		KUNIT_ASSERT_EQ_MSG(test, fake->chain.nr, depth + 1, "seed %llu", seed);
		for (level = 0; level <= depth; level++)
			KUNIT_ASSERT_EQ_MSG(test, fake->ips[depth - level], b.returns[level],
					    "seed %llu", seed);
	}
}

static u64 any_pointer(struct builder *b)
{
	if (below(b, 2))
		return FAKE_CODE + below(b, FAKE_CODE_PAGES * LBR_CS_PAGE_SIZE);
	return FAKE_STACK + 8 * below(b, FAKE_STACK_WORDS);
}

static void garbage_takes_bounded_work(struct kunit *test)
{
	/* Calls, branches, pushes and pops keep a walk busy. */
	static const u8 busy[] = { 0xff, 0xd0, 0xff, 0xd0, 0x74, 0x75, 0x55, 0x5d, 0x53, 0x90 };
	struct fake *fake = test->priv;
	struct builder b;
	u64 seed;
	int i;

	for (seed = 0; seed < SEEDS / 6; seed++) {
		begin(&b, fake, seed);
		for (i = 0; i < sizeof(fake->memory.code); i++)
			fake->memory.code[i] = seed % 2 ? below(&b, 256) :
					       busy[below(&b, sizeof(busy))];
		for (i = 0; i < FAKE_STACK_WORDS; i++)
			fake->memory.stack[i] = any_pointer(&b);
		for (i = 0; i < LBR_CS_NR_REGS; i++)
			fake->sample.regs[i] = any_pointer(&b);
		for (i = 0; i < LBR_CS_MAX_CALLS; i++)
			fake->memory.calls[i] =
				(struct lbr_cs_call){ any_pointer(&b), any_pointer(&b) };
		fake->memory.nr_calls = LBR_CS_MAX_CALLS;
		fake->sample.ip = FAKE_CODE + below(&b, sizeof(fake->memory.code));
		fake->chain.max = 127;

		lbr_cs_fake_unwind(fake);
		KUNIT_ASSERT_LE_MSG(test, fake->memory.accesses, MAX_ACCESSES, "seed %llu", seed);
		KUNIT_ASSERT_LE_MSG(test, fake->chain.nr, fake->chain.max, "seed %llu", seed);
		KUNIT_ASSERT_LT_MSG(test, fake->chain.end, LBR_CS_NR_ENDS, "seed %llu", seed);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(programs_unwind_exactly),
	KUNIT_CASE(garbage_takes_bounded_work),
	{}
};

static struct kunit_suite property_suite = {
	.name = "lbr_callstack_unwind_properties",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(property_suite);
