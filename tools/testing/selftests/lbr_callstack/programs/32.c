// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program with frame pointers and no libc, so that every call it ever
 * makes is known. It forks, and both halves yield to each other.
 */
#include "leaf.h"

#define NR_EXIT			1
#define NR_FORK			2
#define NR_WRITE		4
#define NR_SCHED_YIELD		158
#define NR_PRCTL		172
#define PR_SET_PDEATHSIG	1
#define SIGKILL			9

struct frame {
	const struct frame *outer;
	uintptr_t return_address;
};

static struct truth truth = { .flags = TRUTH_32_BIT };

static inline __attribute__((always_inline)) long system_call(long nr, long a, long b, long c)
{
	__asm__ volatile("int $0x80" : "+a" (nr) : "b" (a), "c" (b), "d" (c) : "memory");
	return nr;
}

static inline __attribute__((always_inline)) void note_and_work(const char *end)
{
	uintptr_t start;

	/* In the prologue, the kernel's own walk omits the caller. */
	__asm__ volatile("mov $1f, %0; 1:" : "=r" (start) : "r" (__builtin_frame_address(0)));
	truth.start = start;
	truth.end = (uintptr_t)end;
	for (const struct frame *frame = __builtin_frame_address(0); frame; frame = frame->outer)
		truth.callers[truth.nr++] = frame->return_address;
	system_call(NR_WRITE, TRUTH_FD, (long)&truth, sizeof(truth));
	do
		spin(5000);
	while (!system_call(NR_SCHED_YIELD, 0, 0, 0));
}

static FRAME __attribute__((section("first_leaf"))) void parent_leaf(void)
{
	note_and_work(first_leaf_end);
}

static FRAME __attribute__((section("second_leaf"))) void child_leaf(void)
{
	note_and_work(second_leaf_end);
}

static FRAME void be_child(void)
{
	system_call(NR_PRCTL, PR_SET_PDEATHSIG, SIGKILL, 0);
	child_leaf();
	NO_TAIL_CALL();
}

static FRAME void split(void)
{
	if (system_call(NR_FORK, 0, 0, 0))
		parent_leaf();
	else
		be_child();
	NO_TAIL_CALL();
}

static FRAME __attribute__((used)) void run(void)
{
	split();
	system_call(NR_EXIT, 1, 0, 0);
}

__asm__(".pushsection .text; .globl _start; _start: xor %ebp, %ebp; call run; hlt; .popsection");
