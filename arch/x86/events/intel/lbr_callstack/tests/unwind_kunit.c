// SPDX-License-Identifier: GPL-2.0
/* Each case is a function, and the words that it has on the stack when it is sampled. */
#include <uapi/linux/lbr_callstack.h>

#include "tests/program_kunit.h"

PROGRAM(plain_frame, "push %rbx; sub $16, %rsp; 9: add $16, %rsp; pop %rbx; ret");
PROGRAM(in_prologue, "push %rbp; 9: mov %rsp, %rbp; push %rbx; call 6b; leave; ret");
PROGRAM(with_alloca, "push %rbp; mov %rsp, %rbp; sub %rdi, %rsp; 9: call 6b; leave; ret");
PROGRAM(tail_call, "push %rbx; 9: pop %rbx; jmp *%rax");
PROGRAM(in_switch, "sub $24, %rsp; 9: jmp *%rax; call 6b; add $24, %rsp; ret");
PROGRAM(endless, "sub $24, %rsp; 9: call 6b; jmp 9b");
PROGRAM(aborts, "sub $24, %rsp; 9: call 6b; push %rbx; call 6b; pop %rbx; ret");
PROGRAM(calls_setjmp, "sub $24, %rsp; call 6b; endbr64; test %eax, %eax;"
	".fill 40, 1, 0xfc; 9: jmp 9b");
PROGRAM(zero_length_call, "9: call 1f; 1: pop %rax; ret");
PROGRAM(calls_next, "push %rbx; 9: call 1f; 1: sub $8, %rsp; call 6b; add $8, %rsp; ret");
PROGRAM(in_retpoline, "call 9f; 1: pause; lfence; jmp 1b; 9: mov %rax, (%rsp); ret");
PROGRAM(in_probe_loop, "lea -16(%rsp), %r11; 1: sub $8, %rsp; cmp %r11, %rsp; 9: jne 1b;"
	"add $16, %rsp; ret");
PROGRAM(like_vfork, "pop %rdi; syscall; 9: push %rdi; ret");
PROGRAM(saved_sp, "mov %rsp, %rax; and $-16, %rsp; push %rax; 9: mov (%rsp), %rsp; ret");
PROGRAM(probed_entry, "9: int3; mov %rsp, %rbp; call 6b; pop %rbp; ret");
PROGRAM(probed_prologue, "int3; .byte 0x83, 0xec, 24; 9: call 6b; jmp 9b");
PROGRAM(probed_body, "sub $24, %rsp; 9: int3; .byte 0xc0; add $24, %rsp; ret");
#define PROBE_CALL "lea -128(%rsp), %rsp; call 0b + 4096;"
/* No path leads from its start, so only the way to the return can tell. */
PROGRAM(before_probe_call, "ud2; 9:" PROBE_CALL "add $24, %rsp; ret");
PROGRAM(behind_probe_call, "sub $24, %rsp;" PROBE_CALL "9: call 6b; jmp 9b");

struct frame_case {
	const char *name;
	const u8 *program;
	u64 words[7];	/* in the order of their pushes, up to a 0 */
	u64 bp, other;	/* rbp; rdi and r11 */
	bool probed, popped;
};

static const struct frame_case frame_cases[] = {
	{ "plain frame", plain_frame, { 1, STALE, STALE } },
	{ "in the prologue", in_prologue, { STALE } },
	{ "alloca", with_alloca, { 1, STALE, STALE }, STACK(2) },
	{ "tail call", tail_call, { STALE } },
	{ "switch", in_switch, { STALE, 1, STALE } },
	{ "endless loop", endless, { STALE, STALE, STALE } },
	{ "call that never returns", aborts, { STALE, STALE, STALE } },
	{ "behind setjmp()", calls_setjmp, { STALE, STALE, STALE } },
	{ "zero-length call", zero_length_call },
	{ "real call to the next function", calls_next, { STALE } },
	{ "retpoline", in_retpoline, { ENTRY + 5 } },
	{ "probe loop", in_probe_loop, { STALE }, .other = STACK(3) },
	{ "popped return address", like_vfork, .other = IN_START, .popped = true },
	{ "saved stack pointer", saved_sp, { STALE, STACK(1) } },
	{ "uprobe on the entry", probed_entry, .probed = true },
	{ "uprobe in the prologue", probed_prologue, { STALE, STALE, STALE }, .probed = true },
	{ "uprobe in the body", probed_body, { STALE, STALE, STALE }, .probed = true },
	{ "before a uprobe's call", before_probe_call, { STALE, STALE, STALE }, .probed = true },
	{ "behind a uprobe's call", behind_probe_call, { STALE, STALE, STALE }, .probed = true },
};

static void name_frame_case(const struct frame_case *c, char *name)
{
	strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(frame, frame_cases, name_frame_case);

/* Cold and then warm; first without a ring, and then with one. */
static void finds_the_caller(struct kunit *test)
{
	const struct frame_case *c = test->param_value;
	struct fake *fake = test->priv;
	unsigned int nr_calls;
	const u64 *word;

	for (nr_calls = 0; nr_calls <= 1; nr_calls++) {
		u64 ip = start(fake, c->program), *regs = fake->sample.regs;

		for (word = c->words; *word; word++)
			lbr_cs_fake_push(fake, *word);
		regs[LBR_CS_BP] = c->bp;
		regs[LBR_CS_DI] = c->other;
		regs[LBR_CS_R11] = c->other;
		if (c->popped) {
			regs[LBR_CS_SP] += 8;
			fake->sample.start_stack = 0;
		}
		if (c->probed)
			fake->memory.code_pages[0] |= LBR_CS_PAGE_ANONYMOUS;
		fake->memory.calls[0] = (struct lbr_cs_call){ FAKE_CODE, ENTRY };
		fake->memory.nr_calls = nr_calls;

		EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
		EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
	}
}

PROGRAM(recursive, "push %rbx; call 7b; 9: pop %rbx; ret");

static u64 recurse(struct fake *fake, unsigned int depth)
{
	u64 ip = start(fake, recursive);

	lbr_cs_fake_push(fake, 1);
	while (depth--) {
		lbr_cs_fake_push(fake, ip);
		lbr_cs_fake_push(fake, 1);
	}
	return ip;
}

static void cuts_only_what_does_not_fit(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = recurse(fake, 2);

	fake->chain.max = 4;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, ip, ip, IN_START);
	fake->chain.max = 3;
	EXPECT_CHAIN(test, LBR_CS_CUT_TOO_DEEP, ip, ip, ip);
	fake->chain.max = 1;
	EXPECT_CHAIN(test, LBR_CS_CUT_TOO_DEEP, ip);
}

static void earns_its_budget_frame_by_frame(struct kunit *test)
{
	const unsigned int depth = 1000;
	struct fake *fake = test->priv;
	int left;

	recurse(fake, depth);
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_WHOLE);
	KUNIT_EXPECT_EQ(test, fake->chain.nr, depth + 2);

	fake->budget = 20000;
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->chain.end, LBR_CS_CUT_BUDGET);
	KUNIT_EXPECT_GT(test, fake->left, -2 * LBR_CS_FRAME_BUDGET);

	/* A shallow chain has the same budget under any limit. */
	recurse(fake, 3);
	lbr_cs_fake_unwind(fake);
	left = fake->left;
	recurse(fake, 3);
	fake->chain.max = LBR_CS_USUAL_DEPTH;
	lbr_cs_fake_unwind(fake);
	KUNIT_EXPECT_EQ(test, fake->left, left);
}

/* The leaf at "9" returns at once, to a function that has no rule and leaves rbp alone. */
PROGRAM(opaque, "push %rbp; mov %rsp, %rbp; call *%rax; pop %rbp; ret; .org 7b + 16, 0xcc;"
	"sub %rdi, %rsp; call *%rax; ud2; 9: ret");
#define IN_FRAMED	(ENTRY + 6)
#define IN_OPAQUE	(ENTRY + 21)
#define CUT		LBR_CALLSTACK_CUT

static u64 start_opaque(struct fake *fake)
{
	static const u64 words[] = { 1, IN_FRAMED, STACK(2), IN_FRAMED, 1, 1, 1, IN_OPAQUE };
	u64 ip = start(fake, opaque);
	int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		lbr_cs_fake_push(fake, words[i]);
	fake->sample.regs[LBR_CS_BP] = STACK(4);
	return ip;
}

static void goes_on_by_frame_pointers(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start_opaque(fake);

	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip, IN_OPAQUE, CUT, IN_FRAMED, IN_START);
	KUNIT_EXPECT_EQ(test, fake->chain.nr, 2);

	/* With the marker at the end, three entries leave room for no frame between two. */
	KUNIT_EXPECT_EQ(test, lbr_cs_chain_fit(&fake->chain, 6, true), 5);
	KUNIT_EXPECT_EQ(test, lbr_cs_chain_fit(&fake->chain, 5, true), 4);
	KUNIT_EXPECT_EQ(test, lbr_cs_chain_fit(&fake->chain, 4, true), 2);
	KUNIT_EXPECT_EQ(test, lbr_cs_chain_fit(&fake->chain, 2, true), 1);

	fake->budget = 0;
	EXPECT_CHAIN(test, LBR_CS_CUT_BUDGET, ip, CUT, IN_FRAMED, IN_START);

	fake->sample.ip = 0;
	EXPECT_CHAIN(test, LBR_CS_CUT_LOW_ADDRESS, CUT, IN_FRAMED, IN_START);
}

static void frame_pointers_add_only_code(struct kunit *test)
{
	static const u64 words[] = { FAKE_STACK, 0xffffffff81000000, CUT };
	struct fake *fake = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(words); i++) {
		u64 ip = start_opaque(fake);

		fake->memory.stack[(STACK(1) - FAKE_STACK) / 8] = words[i];
		EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip, IN_OPAQUE, CUT, IN_FRAMED);
	}
}

PROGRAM(above_the_stack, "ud2; 9: call 6b; add $4104, %rsp; ret");

static void names_the_reason_for_a_cut(struct kunit *test)
{
	static const struct {
		u64 word;
		enum lbr_cs_end end;
	} cases[] = {
		{ 0x1005, LBR_CS_CUT_LOW_ADDRESS },
		{ FAKE_STACK + 64, LBR_CS_CUT_NO_RULE },
		{ FAKE_CODE + LBR_CS_PAGE_SIZE + 5, LBR_CS_CUT_MISSING_PAGE },
	};
	struct fake *fake = test->priv;
	u64 ip;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		ip = recurse(fake, 0);
		lbr_cs_fake_push(fake, cases[i].word);
		lbr_cs_fake_push(fake, 1);
		fake->memory.code_pages[1] = 0;
		EXPECT_CHAIN(test, cases[i].end, ip);
	}

	fake->sample.regs[LBR_CS_SP] = 0xffff888000000000;
	EXPECT_CHAIN(test, LBR_CS_CUT_BAD_STACK, ip);
}

static void unreadable_slot_is_a_bad_stack(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start(fake, above_the_stack);

	EXPECT_CHAIN(test, LBR_CS_CUT_BAD_STACK, ip);
}

static void survives_dead_ring_entries(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start(fake, endless);

	fake->sample.regs[LBR_CS_SP] -= 24;
	fake->memory.calls[0] = (struct lbr_cs_call){ ip, STALE };
	fake->memory.calls[1] = (struct lbr_cs_call){ FAKE_CODE, ENTRY };
	fake->memory.nr_calls = 2;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
}

/* A caller, and a callee whose prologue pushes one word and then reserves four. */
#define CALLEE		(ENTRY + 48)
#define IN_CALLER	(ENTRY + 6)
#define CALLED(name, prologue, rest) \
	PROGRAM(name, "push %rbx; call 3f; pop %rbx; ret; .org 7b + 48, 0xcc; 3: " prologue \
		"sub $32, %rsp; 9: .fill 32, 1, 0xfc; add $32, %rsp; pop %rbp; ret;" rest)

CALLED(short_prologue, "push %rbp;", "");
CALLED(long_prologue, "push %rbp; .fill 9, 1, 0xfc;", "");
CALLED(checks_stack, "cmp 16(%r14), %rsp; jbe 1f; push %rbp;", "1: call 6b; jmp 3b");
CALLED(calls_hook, "call 6b; push %rbp;", "");

struct copy_case {
	const char *name;
	const u8 *program;
	int copy;		/* which of the four words, from the stack pointer up */
	u64 earlier_sample;	/* just behind the push, or 0 */
};

static const struct copy_case copy_cases[] = {
	{ "after a sample in the prologue", short_prologue, 1, CALLEE + 1 },
	{ "long prologue", long_prologue, 1 },
	{ "Go's stack check", checks_stack, 0 },
	{ "call before the prologue", calls_hook, 0 },
};

static void name_copy_case(const struct copy_case *c, char *name)
{
	strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(copy, copy_cases, name_copy_case);

/* A deeper call from the same place leaves such a copy, which the ring confirms. */
static void passes_a_stale_copy_of_the_return_address(struct kunit *test)
{
	const struct copy_case *c = test->param_value;
	struct fake *fake = test->priv;
	u64 in_body = start(fake, c->program);
	int word;

	fake->memory.calls[0] = (struct lbr_cs_call){ ENTRY + 1, CALLEE };
	fake->memory.nr_calls = 1;
	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, IN_CALLER);
	lbr_cs_fake_push(fake, 1);
	if (c->earlier_sample) {
		fake->sample.ip = c->earlier_sample;
		EXPECT_CHAIN(test, LBR_CS_WHOLE, c->earlier_sample, IN_CALLER, IN_START);
	}

	for (word = 3; word >= 0; word--)
		lbr_cs_fake_push(fake, word == c->copy ? IN_CALLER : 1);
	fake->sample.ip = in_body;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, in_body, IN_CALLER, IN_START);
}

/* The caller of "9" is found only by the rbp that it inherited, which skips a frame. */
PROGRAM(inherits_bp, "push %rbp; mov %rsp, %rbp; call *%rax; pop %rbp; ret;"
	"sub %rdi, %rsp; 9: jmp 9b");

static void takes_no_outer_frame_pointer(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start(fake, inherits_bp);

	lbr_cs_fake_push(fake, 1);
	fake->sample.regs[LBR_CS_BP] = fake->sample.regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, ENTRY + 6);
	fake->sample.regs[LBR_CS_SP] -= 24;
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip, CUT, IN_START);

	/* With nothing on the way the record is its own, provided that it leads to another. */
	fake->memory.stack[(STACK(3) - FAKE_STACK) / 8] = 1;
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip, CUT, IN_START);

	lbr_cs_fake_push(fake, ENTRY + 6);
	lbr_cs_fake_push(fake, STACK(2));
	fake->sample.regs[LBR_CS_BP] = fake->sample.regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, 1);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, ENTRY + 6, IN_START);
}

/* In each, one source leads to a stale word, and nothing leads to the true one. */
PROGRAM(past_a_throw, "ud2; 9: call 6b; push %rbx; call 6b; pop %rbx; ret");
PROGRAM(leaves_arguments, "ud2; 9: push $0; push $0; call 6b; call 6b; add $24, %rsp; ret");
PROGRAM(switch_or_tail_call, "ud2; 9: jmp *(%rdx,%rax,8); ud2");
PROGRAM(behind_pushes, "ud2; cld; push %r12; push %rbx; sub $24, %rsp; 9: jmp 9b");
PROGRAM(like_an_entry, "ud2; sub $32, %rsp; 9: jmp 9b");
PROGRAM(bp_is_another_stack, "ud2; 9: call 6b; leave; ret");
PROGRAM(bp_is_a_local, "ud2; 9: jmp 9b");

static const struct frame_case guess_cases[] = {
	{ "a path into the next function", past_a_throw, { 1, STALE } },
	{ "a call that leaves its arguments", leaves_arguments, { 1, STALE, 1 } },
	{ "a jump that may be a switch", switch_or_tail_call, { 1, STALE } },
	{ "a prologue without its pushes", behind_pushes, { 1, 1, STALE, 1, 1, 1 } },
	{ "an entry that the call does not name", like_an_entry, { 1, STALE, 1, 1, 1, 1 } },
	{ "rbp beside a label", bp_is_another_stack, { 1, ENTRY + 2, 1, 1 }, STACK(4) },
	{ "rbp beside a stale word", bp_is_a_local, { STALE, 1 }, STACK(3) },
};

KUNIT_ARRAY_PARAM(guess, guess_cases, name_frame_case);

static void reports_no_guess(struct kunit *test)
{
	const struct frame_case *c = test->param_value;
	struct fake *fake = test->priv;
	u64 ip = start(fake, c->program);
	const u64 *word;

	for (word = c->words; *word; word++)
		lbr_cs_fake_push(fake, *word);
	fake->sample.regs[LBR_CS_BP] = c->bp;
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip);
}

/* "2" is a label, and "6" a function. */
PROGRAM(pushes_return, "lea 2f(%rip), %rax; push %rax; jmp 9f; 2: cld; ret; 9: cld; ret");

static void reports_a_pushed_label_but_no_function(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start(fake, pushes_return);

	lbr_cs_fake_push(fake, ip - 2);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, ip - 2, IN_START);

	start(fake, pushes_return);
	lbr_cs_fake_push(fake, STALE + 1);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip);
}

/* The sample is in the fault that the callee's first instruction takes. */
static void starts_in_an_absent_page(struct kunit *test)
{
	const s32 distance = LBR_CS_PAGE_SIZE - 5;
	struct fake *fake = test->priv;

	start(fake, plain_frame);
	memcpy(fake->memory.code + 1, &distance, sizeof(distance));
	fake->memory.code_pages[1] = 0;
	fake->sample.ip = FAKE_CODE + LBR_CS_PAGE_SIZE;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, fake->sample.ip, IN_START);
}

PROGRAM(signalled, "ret; mov $15, %eax; syscall; int3; 9: ret");

static void crosses_a_signal(struct kunit *test)
{
	/* struct ucontext, in words */
	const int size = 32, sp = 20, ip = 21, cs = 23;
	struct fake *fake = test->priv;
	u64 handler = start(fake, signalled), stub = ENTRY + 1, *context;

	fake->sample.regs[LBR_CS_SP] -= 8 * (size + 1);
	context = &fake->memory.stack[(fake->sample.regs[LBR_CS_SP] - FAKE_STACK) / 8];
	context[sp] = STACK(1);
	context[ip] = ENTRY;
	context[cs] = 0x33;
	lbr_cs_fake_push(fake, stub);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, handler, stub, ENTRY, IN_START);

	context[ip] = 0xffffffff81000000;
	EXPECT_CHAIN(test, LBR_CS_CUT_BAD_STACK, handler, stub);

	context[ip] = ENTRY;
	context[cs] = 0;
	EXPECT_CHAIN(test, LBR_CS_CUT_BAD_STACK, handler, stub);
}

/* Two functions that differ only beyond the bytes that the cache compares. */
PROGRAM(small_twin, "9: .fill 16, 1, 0x90; add $8, %rsp; ret");
PROGRAM(large_twin, "9: .fill 16, 1, 0x90; add $24, %rsp; ret");

/* Learn the small twin's rule, and then put the large one in its place. */
static u64 swap_twins(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start(fake, small_twin);

	lbr_cs_fake_push(fake, 1);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);

	start(fake, large_twin);
	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, STALE);
	lbr_cs_fake_push(fake, 1);
	return ip;
}

static void no_process_plants_a_rule_for_another(struct kunit *test)
{
	EXPECT_CHAIN(test, LBR_CS_WHOLE, swap_twins(test), IN_START);
}

static void forgets_a_replaced_page(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = swap_twins(test);

	fake->sample.space--;
	fake->memory.code_pages[0] += 16 * LBR_CS_PAGE_SIZE;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
}

static void forgets_rewritten_code(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = swap_twins(test);

	fake->sample.space--;
	fake->memory.code[ip - FAKE_CODE] = 0xfc;	/* cld */
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
}

/* Twins as outer frames, whose return address even keeps its slot. */
PROGRAM(small_outer, "call 6b; 9: .fill 16, 1, 0xfc; add $8, %rsp; ret");
PROGRAM(large_outer, "call 6b; 9: .fill 16, 1, 0xfc; add $24, %rsp; ret");

static void no_process_plants_an_outer_rule(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 outer = start(fake, small_outer), leaf = STALE + 1;
	int i;

	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, IN_START);
	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, outer);
	fake->sample.ip = leaf;
	for (i = 0; i < 3; i++)
		EXPECT_CHAIN(test, LBR_CS_WHOLE, leaf, outer, IN_START);

	memcpy(fake->memory.code, &large_outer[CODE], large_outer[SIZE]);
	fake->memory.stack[(STACK(3) - FAKE_STACK) / 8] = STALE;
	fake->sample.space++;
	for (i = 0; i < 3; i++)
		EXPECT_CHAIN(test, LBR_CS_WHOLE, leaf, outer, IN_START);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(finds_the_caller, frame_gen_params),
	KUNIT_CASE(cuts_only_what_does_not_fit),
	KUNIT_CASE(earns_its_budget_frame_by_frame),
	KUNIT_CASE(goes_on_by_frame_pointers),
	KUNIT_CASE(frame_pointers_add_only_code),
	KUNIT_CASE(names_the_reason_for_a_cut),
	KUNIT_CASE(unreadable_slot_is_a_bad_stack),
	KUNIT_CASE_PARAM(reports_no_guess, guess_gen_params),
	KUNIT_CASE(survives_dead_ring_entries),
	KUNIT_CASE_PARAM(passes_a_stale_copy_of_the_return_address, copy_gen_params),
	KUNIT_CASE(takes_no_outer_frame_pointer),
	KUNIT_CASE(reports_a_pushed_label_but_no_function),
	KUNIT_CASE(starts_in_an_absent_page),
	KUNIT_CASE(crosses_a_signal),
	KUNIT_CASE(no_process_plants_a_rule_for_another),
	KUNIT_CASE(no_process_plants_an_outer_rule),
	KUNIT_CASE(forgets_a_replaced_page),
	KUNIT_CASE(forgets_rewritten_code),
	{}
};

static struct kunit_suite unwind_suite = {
	.name = "lbr_callstack_unwind",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(unwind_suite);
