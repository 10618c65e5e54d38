// SPDX-License-Identifier: GPL-2.0
/*
 * The shapes of generated code. Each case has an outer function, whose callee returns to
 * OUTER, and a sample in that callee. Where it can, rbp would lead a walk astray.
 */
#include <linux/stringify.h>
#include <uapi/linux/lbr_callstack.h>

#include "tests/program_kunit.h"

#define OUTER		(FAKE_CODE + 80)
#define CALLS(text)	".org 0b + 75, 0x90; call 2f; " text "; 2:"
#define PUSHES(landing)	".org 0b + 80, 0xcc; " landing "; 2:"

/* It keeps no frame pointer, and has one word below its slot. */
#define COMPILED	CALLS("nopl 256(%rax,%rax); pop %rbp; ret")
#define THROUGH_ADAPTER	".org 0b + 78, 0x90; call *%rax; nopl 256(%rax,%rax); pop %rbp; ret;"
#define WITH_RECORD	CALLS("leave; ret")
#define INTERPRETER	PUSHES("mov -16(%rbp), %rsp; jmp *(%r10,%rbx,8)")
#define BARRIER		PUSHES("mov 0x538(%r15), %rsp; push %rax; ud2")
#define LINK		"mov %rbp, (%rsp); {load} mov %rsp, %rbp;"
#define LINKING		".org 0b + 68, 0x90;" LINK "call 2f; leave; ret; 2:"
#define DISPATCH	"jmp *(%r10,%rbx,8)"

PROGRAM(no_frame_pointer, COMPILED "push %rbp; sub $16, %rsp; 9: jmp 9b");
PROGRAM(before_its_size, COMPILED "push %rbp; 9: sub $16, %rsp; 1: jmp 1b");
PROGRAM(before_its_record, WITH_RECORD "push %rbp; 9: mov %rsp, %rbp;" DISPATCH);
PROGRAM(from_interpreter, INTERPRETER "push %rbp; sub $16, %rsp; 9: add $16, %rsp; pop %rbp; ret");
PROGRAM(thawed, BARRIER "push %rbp; sub $16, %rsp; 9: jmp 9b");
PROGRAM(making_room, COMPILED "pop %rax; 9: push $0; push %rax; push %rbp; mov %rsp, %rbp;"
	"push %r13;" DISPATCH);
PROGRAM(has_made_room, THROUGH_ADAPTER "ud2; 9:" DISPATCH);
PROGRAM(leaving, COMPILED "leave; pop %r13; 9: mov %rbx, %rsp; jmp *%r13");
PROGRAM(far_from_return, WITH_RECORD "ud2; 9: call 6b; add $8, %rsp; call 6b; leave; ud2");
PROGRAM(link_entry, LINKING "9: pop 8(%rbp); ud2");
PROGRAM(link_trampoline, LINKING "9: mov 8(%rax), %rax; jmp *-3(%rax)");
PROGRAM(link_body, LINKING "pop 8(%rbp); 9: sub $16, %rsp;" LINK "call *%rax; ud2");
PROGRAM(link_made, LINKING "pop 8(%rbp); sub $16, %rsp;" LINK "9: clc; call *%rax; ud2");
PROGRAM(link_tail_call, LINKING "pop 8(%rbp); 9: push 8(%rbp); jmp *%rax");
PROGRAM(link_values, LINKING "mov %rbp, %rbx; mov (%rbp), %rbp; 9: push 8(%rbx); ret");
PROGRAM(link_more_values, LINKING "9: mov (%rbp), %rbp; push -8(%rbx); ret; leave; ret");
PROGRAM(retpoline, WITH_RECORD "call 9f; 1: pause; lfence; jmp 1b; 9: mov %rax, (%rsp); ret");
PROGRAM(keeps_return, WITH_RECORD "pop 8(%rsp); 9: mov 8(%rsp), %rax; push %rax; ret");
PROGRAM(may_leave_caller, WITH_RECORD "9: jc 1f; pop %r15; push %r15; ret; 1: leave; ret");
PROGRAM(spills_pointer, COMPILED "push %rbp; mov %rsp, %rbp; sub $16, %rsp; 9: leave; ret");
PROGRAM(reads_its_address, WITH_RECORD "call 9f; 9: pop %rax; ret");
PROGRAM(reads_it_twice, WITH_RECORD "call 1f; 1: pop %rax; call 9f; 9: pop %rax; ret");
PROGRAM(drops_words, WITH_RECORD "9: pop %r10; lea (%rsp,%rdi,8), %rsp; push %r10; ret");
PROGRAM(jumps_by_constant, COMPILED "ud2; 9: movabs $" __stringify(FAKE_CODE) " + 1f - 0b, %r11;"
	"jmp *%r11; .fill 32, 2, 0x0b0f; 1: add $24, %rsp; ret");
PROGRAM(resumes, WITH_RECORD "ud2; 9: jmp *%rax; call 0b + 0x100000; leave; ret");

struct shape {
	const char *name;
	const u8 *program;
	u64 words[16];	/* below the outer function's slot, up to a 0 */
	u64 bp, ax, bx, r13;
};

static const struct shape shapes[] = {
	{ "no frame pointer", no_frame_pointer, { 1, OUTER, STACK(2), STALE, STALE }, STACK(2) },
	{ "before a frame's size", before_its_size, { 1, OUTER, STACK(2) }, STACK(2) },
	{ "before a frame record", before_its_record, { 1, OUTER, STACK(2) }, STACK(2) },
	{ "landing", from_interpreter, { 1, 1, STACK(4), OUTER, STACK(2), STALE, 1 }, STACK(2) },
	{ "return barrier", thawed, { 1, OUTER, STACK(2), STALE, 1 }, STACK(2) },
	{ "making room", making_room, { 1, STALE }, STACK(2), OUTER, .r13 = STACK(2) },
	/* An interpreted frame points at its locals, and with its last word at itself. */
	{ "room made", has_made_room,
	  { 1, 1, 1, OUTER, STACK(2), STACK(2), 1, 1, 1, 1, 1, 2, 1, STACK(15) }, STACK(6) },
	{ "return through a register", leaving, { 1, STALE, 1 }, STACK(2), 0, STACK(2), OUTER },
	{ "far from the return", far_from_return, { 1, OUTER, STACK(2), STALE }, STACK(4) },
	{ "linked: entry", link_entry, { 1, 1, STACK(2), OUTER }, STACK(4) },
	{ "linked: trampoline", link_trampoline, { 1, 1, STACK(2), OUTER }, STACK(4) },
	{ "linked: body", link_body, { 1, OUTER, STACK(2), STALE }, STACK(4) },
	{ "linked: next call", link_made, { 1, OUTER, STACK(2), STALE, STACK(4) }, STACK(6) },
	{ "linked: tail call", link_tail_call, { 1, OUTER, STACK(2), STALE }, STACK(4) },
	{ "linked: several values", link_values, { 1, OUTER, STACK(2), 1 }, STACK(2), 0, STACK(4) },
	{ "linked: more", link_more_values, { 1, OUTER, STACK(2), 1 }, STACK(4), 0, STACK(2) },
	{ "retpoline", retpoline, { 1, OUTER, OUTER + 7 }, STACK(2) },
	{ "return address among the caller's words", keeps_return, { 1, OUTER, 1 }, STACK(2) },
	{ "a helper that may leave its caller", may_leave_caller, { 1, OUTER }, STACK(2) },
	{ "a local that looks like a saved rsp", spills_pointer,
	  { 1, OUTER, 1, STACK(1), 1 }, STACK(4) },
	{ "zero-length call", reads_its_address, { 1, OUTER, OUTER + 7 }, STACK(2) },
	{ "after another", reads_it_twice, { 1, OUTER, OUTER + 13 }, STACK(2), OUTER + 7 },
	{ "dropping arguments", drops_words, { 1, 1, OUTER }, STACK(2) },
	{ "jump by a constant", jumps_by_constant, { 1, OUTER, 1, STALE, 1 }, STACK(2) },
	{ "resumed behind a call", resumes, { 1, OUTER, STACK(2) }, STACK(4), OUTER + 11 },
};

static void name_shape(const struct shape *shape, char *name)
{
	strscpy(name, shape->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(shape, shapes, name_shape);

static u64 start_generated(struct fake *fake, const u8 *program)
{
	u64 ip = start(fake, program);

	fake->memory.code_region.kind = LBR_CS_REGION_GENERATED;
	return ip;
}

static void omits_no_frame(struct kunit *test)
{
	const struct shape *shape = test->param_value;
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, shape->program), *regs = fake->sample.regs;
	const u64 *word;

	for (word = shape->words; *word; word++)
		lbr_cs_fake_push(fake, *word);
	regs[LBR_CS_BP] = shape->bp;
	regs[LBR_CS_AX] = shape->ax;
	regs[LBR_CS_BX] = shape->bx;
	regs[LBR_CS_R13] = shape->r13;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
}

PROGRAM(unknown_size, COMPILED "ud2; 9: jmp 9b");

static void cuts_where_a_frame_may_be_missing(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, unknown_size);

	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, OUTER);
	lbr_cs_fake_push(fake, 1);
	fake->sample.regs[LBR_CS_BP] = STACK(2);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip, LBR_CALLSTACK_CUT, IN_START);
}

/* Once rbp points at the saved rbp by chance, and then at an outer frame's. */
static void learns_no_frame_pointer_by_chance(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, from_interpreter);
	static const u64 words[] = { 1, 1, STACK(4), OUTER, STACK(2), 1, 1 };
	int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		lbr_cs_fake_push(fake, words[i]);
	fake->sample.regs[LBR_CS_BP] = STACK(6);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
	fake->sample.regs[LBR_CS_BP] = STACK(2);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
}

PROGRAM(switch_to_call, CALLS("pop %rbx; ret") "push %rbx; 9: jmp *%rax; call 6b; pop %rbx; ret");

/* In a file whose table covers only its C library. The case lies behind a call. */
static void takes_no_switch_for_a_return(struct kunit *test)
{
	static const struct lbr_cs_table empty;
	struct fake *fake = test->priv;
	u64 ip = start(fake, switch_to_call);

	fake->memory.code_region.table = &empty;
	lbr_cs_fake_push(fake, 1);
	lbr_cs_fake_push(fake, OUTER);
	lbr_cs_fake_push(fake, 1);
	fake->sample.regs[LBR_CS_AX] = ip + 7;
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
}

/* An interpreter that is entered as LuaJIT's is, and a trace that leaves through a far stub. */
#define ENTERS_VM	"push %rbp; push %rbx; push %r15; push %r14; sub $40, %rsp;" DISPATCH ";"

PROGRAM(in_trace, ENTERS_VM "9: jne 1f; jmp 9b; 1: push $0; jmp 0b + 3 * 4096");

/* Without the handler's pattern, that interpreter could be any function with a switch. */
static void knows_a_trace_by_its_exit(struct kunit *test)
{
	static const char handler[] =
		"\x41\x55\x41\x54\x41\x53\x41\x52\x41\x51\x41\x50\x57\x56\x55";
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, in_trace);
	int i;

	for (i = 0; i < 13; i++)
		lbr_cs_fake_push(fake, i == 10 ? STALE : 1);
	EXPECT_CHAIN(test, LBR_CS_CUT_NO_RULE, ip);
	memcpy(fake->memory.code + 3 * LBR_CS_PAGE_SIZE, handler, sizeof(handler));
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, IN_START);
}

PROGRAM(saves_sp, THROUGH_ADAPTER "9: mov %rbp, %rsp; test %eax, %eax; ret");

/* rbp only holds the stack pointer of a helper that runs on another stack. */
static void takes_no_saved_sp_for_a_record(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, saves_sp);

	lbr_cs_fake_push(fake, STALE);
	lbr_cs_fake_push(fake, OUTER);
	fake->sample.regs[LBR_CS_BP] = fake->sample.regs[LBR_CS_SP];
	lbr_cs_fake_push(fake, 1);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER, IN_START);
}

PROGRAM(replaced, WITH_RECORD "jg 1f; lea -8(%rbp), %rdi; mov $1, %esi; call 6b; 1: ud2;"
	"9: add $32, %rsp; pop %rbp; ret");

/* .NET's optimised version of a method copies the first one's record, and drops both frames. */
static void keeps_a_replaced_frame(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 ip = start_generated(fake, replaced);
	const u64 words[] = { 1, OUTER, STACK(2), 1, 1, ip - 2, STACK(2) };
	int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		lbr_cs_fake_push(fake, words[i]);
	fake->sample.regs[LBR_CS_BP] = fake->sample.regs[LBR_CS_SP];
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, ip - 2, OUTER, IN_START);
	EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, ip - 2, OUTER, IN_START);
}

PROGRAM(goroutine, ".org 0b + 79, 0xcc; nop; call 6b; nop; 9: ret");
PROGRAM(fiber, ".org 0b + 80, 0xcc; xor %rdi, %rdi; call 6b; hlt; 9: ret");
PROGRAM(go_scheduler, ".org 0b + 67, 0xcc; mov 56(%rbx), %rsp; mov 104(%rbx), %rbp; call 9f;"
	"call 6b; ret; 9: ret");
PROGRAM(erlang_scheduler, ".org 0b + 66, 0xcc; sub %rbp, %rbp; xor %edi, %edi; mov %r13, %rsi;"
	"call *6b(%rip); ud2; 9: ret");
PROGRAM(windows_thread, ".org 0b + 64, 0xcc; mov %rcx, %rdx; xor %rcx, %rcx; mov 6b(%rip), %r9;"
	"call *%r9; int3; 9: ret");

static void ends_at_a_runtimes_root(struct kunit *test)
{
	static const u8 *const roots[] = {
		goroutine, fiber, go_scheduler, erlang_scheduler, windows_thread,
	};
	struct fake *fake = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(roots); i++) {
		u64 ip = start_generated(fake, roots[i]);

		lbr_cs_fake_push(fake, 1);
		lbr_cs_fake_push(fake, OUTER);
		EXPECT_CHAIN(test, LBR_CS_WHOLE, ip, OUTER);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(omits_no_frame, shape_gen_params),
	KUNIT_CASE(cuts_where_a_frame_may_be_missing),
	KUNIT_CASE(learns_no_frame_pointer_by_chance),
	KUNIT_CASE(takes_no_switch_for_a_return),
	KUNIT_CASE(knows_a_trace_by_its_exit),
	KUNIT_CASE(takes_no_saved_sp_for_a_record),
	KUNIT_CASE(keeps_a_replaced_frame),
	KUNIT_CASE(ends_at_a_runtimes_root),
	{}
};

static struct kunit_suite runtime_suite = {
	.name = "lbr_callstack_runtime",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(runtime_suite);
