/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a workload tells the test its true call chains: it writes one struct
 * truth for each to TRUTH_FD. programs/go.go repeats this layout.
 */
#ifndef TRUTH_H
#define TRUTH_H

#include <stdbool.h>
#include <stdint.h>

#define TRUTH_FD		100
#define TRUTH_MAX_CALLERS	1020

/* Some address of the chain follows no call, as both of a signal's frame do. */
#define TRUTH_WITHOUT_CALL	0x1
/* The code may call itself in ways that the workload cannot know. */
#define TRUTH_OPAQUE		0x2
/* The last caller is the program's entry point, and libc's frames are missing before it. */
#define TRUTH_UNKNOWN_LIBC	0x4
/* The branch records are the raw ring, and @start lies behind the prologue. */
#define TRUTH_32_BIT		0x8

/* While a thread runs from @start up to @end, its return addresses are @callers. */
struct truth {
	uint64_t start;
	uint64_t end;
	uint64_t flags;
	uint64_t nr;
	uint64_t callers[TRUTH_MAX_CALLERS];
};

/* Describe the calling function, from the compiler's unwind tables. */
void truth_trace(struct truth *truth);
void truth_write(const struct truth *truth);
/* Both at once, unless *@noted says that this was done. */
void truth_note(bool *noted, uint64_t flags);

/*
 * Note a function that is always reached by the same chain. A branch here would
 * let the compiler copy the calls that follow, and so make two chains of one.
 */
#define NOTE_CHAIN_WITH(flags) do {					\
	static bool noted;						\
									\
	truth_note(&noted, flags);					\
} while (0)
#define NOTE_CHAIN() NOTE_CHAIN_WITH(0)

/* A function that stays one: never inlined, cloned, split or merged. */
#ifdef __clang__
#define FRAME	__attribute__((noinline))
#else
#define FRAME	__attribute__((noipa))
#endif

/* After a call, this keeps it from becoming a jump. */
#define NO_TAIL_CALL()	({ __asm__ volatile("" ::: "memory"); })

/* Work that makes no call, of two instructions a round. */
static inline __attribute__((always_inline)) void spin(unsigned int rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r" (rounds) : : "cc", "memory");
}

#endif
