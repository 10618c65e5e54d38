// SPDX-License-Identifier: GPL-2.0
/* Whole chains where the ring alone is too short or stale, and where frames are unusual. */
#include <alloca.h>
#include <ucontext.h>

#include "lib/harness.h"

#define OTHER_STACK_SIZE	(128 * 1024)

/* Make the compiler believe that the memory at @pointer is used. */
static inline void use(void *pointer)
{
	__asm__ volatile("" : : "r" (pointer) : "memory");
}

static void (*body)(void);

static FRAME void repeat_body(void)
{
	while (in_phase(0))
		body();
}

static void repeats(void)
{
	relay(32, 3, repeat_body);
}

/* Profile a workload that calls @function again and again, below a few relays. */
static struct profile *repeat(struct perf_event_attr attr, void (*function)(void))
{
	body = function;
	return profile_run(attr, workload_create(repeats));
}

CALL_GRAPH_FIXTURE(stack)

TEST_F(stack, prologues_and_epilogues)
{
	struct profile *profile = profile_run(self->attr, workload_create(makes_short_calls));

	EXPECT_TRUE(all_is_kept(profile, SHORT_CALLS_PLACES));
}

static void recurse_deeply(void)
{
	recurse(90, brief_leaf);
}

TEST_F(stack, deep_recursion)
{
	EXPECT_TRUE(chains_are_exact(repeat(self->attr, recurse_deeply), 1));
}

static void do_nothing(void)
{
}

static FRAME void overflow_and_drain(void)
{
	relay(64, 70, do_nothing);
	brief_leaf();
	NO_TAIL_CALL();
}

TEST_F(stack, ring_overflowed_and_drained)
{
	EXPECT_TRUE(chains_are_exact(repeat(self->attr, overflow_and_drain), 1));
}

static FRAME void last_tail(void)
{
	NOTE_CHAIN();
	spin(3);
}

static FRAME void middle_tail(void)
{
	void (*next)(void) = last_tail;

	NOTE_CHAIN();
	__asm__ volatile("" : "+r" (next) : : "rbx");
	next();
}

static FRAME void first_tail(void)
{
	NOTE_CHAIN();
	__asm__ volatile("" : : : "rbx", "r12");
	middle_tail();
}

TEST_F(stack, tail_calls)
{
	EXPECT_TRUE(all_is_kept(repeat(self->attr, first_tail), 3));
}

static FRAME void below_frame(void)
{
	NOTE_CHAIN();
	spin(5);
}

static FRAME void with_alloca(void)
{
	static unsigned int size;

	NOTE_CHAIN();
	size = (size + 104) % 3000;
	use(alloca(size));
	below_frame();
	NO_TAIL_CALL();
}

TEST_F(stack, alloca)
{
	EXPECT_TRUE(all_is_kept(repeat(self->attr, with_alloca), 2));
}

static FRAME void with_realigned_frame(void)
{
	char aligned[64] __attribute__((aligned(256)));

	NOTE_CHAIN();
	use(aligned);
	below_frame();
	use(aligned);
}

TEST_F(stack, realigned_frame)
{
	EXPECT_TRUE(all_is_kept(repeat(self->attr, with_realigned_frame), 2));
}

/* With an array of varying size too, gcc describes the frame by DWARF expressions. */
static FRAME void with_realigned_varying_frame(long a, long b, long c, long d, long e, long f,
					       long size)
{
	char aligned[64] __attribute__((aligned(64)));
	char varying[size];

	NOTE_CHAIN();
	use(aligned);
	use(varying);
	below_frame();
	__asm__ volatile("" : : "r" (varying) : "rbx", "r12", "memory");
}

/* Its own frame can be left only by rbp, which its callee saves in an odd place. */
static FRAME void passes_on_the_stack(void)
{
	static unsigned int size;

	NOTE_CHAIN();
	size = (size + 104) % 3000;
	use(alloca(size));
	with_realigned_varying_frame(0, 0, 0, 0, 0, 0, size + 1);
	NO_TAIL_CALL();
}

TEST_F(stack, realigned_frame_of_varying_size)
{
	EXPECT_TRUE(all_is_kept(repeat(self->attr, passes_on_the_stack), 3));
}

static FRAME void with_huge_frame(void)
{
	char huge[1 << 20];

	NOTE_CHAIN();
	use(huge);
	below_frame();
	use(huge);
}

TEST_F(stack, frame_of_1_mib)
{
	EXPECT_TRUE(all_is_kept(repeat(self->attr, with_huge_frame), 2));
}

static jmp_buf landing;

static FRAME void jump_out(void)
{
	NOTE_CHAIN();
	spin(500);
	longjmp(landing, 1);
}

/* The dead frames stay both in the ring and, below the stack pointer, in memory. */
static FRAME void dive_and_jump(void)
{
	NOTE_CHAIN();
	if (!setjmp(landing))
		relay(64, 5, jump_out);
	spin(500);
	below_frame();
	NO_TAIL_CALL();
}

TEST_F(stack, longjmp)
{
	EXPECT_TRUE(chains_are_exact(repeat(self->attr, dive_and_jump), 2));
}

static FRAME void below_handler(void)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	spin(3000);
}

static FRAME void handler(int signal)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	spin(3000);
	below_handler();
	NO_TAIL_CALL();
}

static FRAME void raise_signal(void)
{
	NOTE_CHAIN();
	signal_self(SIGUSR1);
	spin(3000);
}

/* The workload inherits the handler and the stack. */
static void handle_signal(int flags)
{
	static char memory[OTHER_STACK_SIZE];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL))
		die("cannot handle a signal");
}

/* A handler returns without a call. Were that to pop the ring, the relays would soon be gone. */
TEST_F(stack, signals)
{
	handle_signal(0);
	EXPECT_TRUE(all_is_kept(repeat(self->attr, raise_signal), 3));
}

TEST_F(stack, sigaltstack)
{
	handle_signal(SA_ONSTACK);
	EXPECT_TRUE(all_is_kept(repeat(self->attr, raise_signal), 3));
}

static ucontext_t scheduler, coroutine;

static FRAME void coroutine_leaf(void)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	while (in_phase(0)) {
		spin(3000);
		swapcontext(&coroutine, &scheduler);
	}
}

static FRAME void coroutine_start(void)
{
	relay(64, 3, coroutine_leaf);
	NO_TAIL_CALL();
}

static FRAME void resume_coroutine(void)
{
	NOTE_CHAIN();
	swapcontext(&scheduler, &coroutine);
	spin(3000);
}

TEST_F(stack, coroutines)
{
	static char memory[OTHER_STACK_SIZE];

	ASSERT_EQ(getcontext(&coroutine), 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) };
	makecontext(&coroutine, coroutine_start, 0);
	EXPECT_TRUE(chains_are_exact(repeat(self->attr, resume_coroutine), 2));
}

TEST_F(stack, inside_system_calls)
{
	struct profile *profile;

	self->attr.exclude_user = 1;
	profile = profile_run(self->attr, workload_create(makes_system_calls));
	EXPECT_TRUE(all_is_kept(profile, 1));
	EXPECT_GT(tally_of(profile).in_kernel, 100);
}

TEST_F(stack, inside_page_faults)
{
	struct profile *profile;

	self->attr.exclude_user = 1;
	profile = profile_run(self->attr, workload_create(takes_faults));
	EXPECT_TRUE(all_is_kept(profile, 1));
	EXPECT_GT(tally_of(profile).in_kernel, 100);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
