/* SPDX-License-Identifier: GPL-2.0 */
/* What every method works with: a frame, a candidate for its caller, and the unwinder. */
#ifndef LBR_CS_UNWIND_FRAME_H
#define LBR_CS_UNWIND_FRAME_H

#include <linux/types.h>

#include "unwind/frame/rule.h"
#include "unwind/x86/flow.h"

#define LBR_CS_CALLEE_SAVED	(BIT(LBR_CS_BX) | BIT(LBR_CS_BP) | GENMASK(LBR_CS_R15, LBR_CS_R12))
#define LBR_CS_MAX_METHODS	24

/**
 * struct lbr_cs_frame - one function's activation
 * @ip: where it will go on
 * @sp: its stack pointer there
 * @slot: where @ip was read from
 * @regs: its other registers, as far as the masks below say
 * @known: a bit for each of @regs that is valid
 * @spilled: of those, the ones that hold the register's address. It is read
 *	only if a method turns out to need it.
 * @skipped: registers that the fast path has not kept track of
 * @stack_switches: hops so far that went down the stack
 * @interrupted: no call lies before @ip
 * @caught: a sample or a signal stopped it, so all its registers are its own
 * @planted: @ip is a return address that no call pushed
 * @callee_never_returns: so the code at @ip may be another function's
 */
struct lbr_cs_frame {
	u64 ip;
	u64 sp;
	u64 slot;
	u64 regs[LBR_CS_NR_REGS];
	u16 known, spilled, skipped;
	u8 stack_switches;
	bool interrupted, caught, planted, callee_never_returns;
};

/* The one scale on which methods, and the steps within them, answer. */
enum lbr_cs_confidence {
	LBR_CS_NONE,
	LBR_CS_DOUBTFUL,	/* worth nothing without a cross-check */
	LBR_CS_PLAUSIBLE,	/* taken if no later method does better */
	LBR_CS_LIKELY,		/* taken at once */
	LBR_CS_CERTAIN,		/* a table, a path without a call, or two sources that agree */
};

/* What the word in the return address's place turned out to be. */
enum lbr_cs_check {
	LBR_CS_CHECK_PASSED,	/* it follows a call, or is a known stub */
	LBR_CS_CHECK_UNCALLED,	/* it is code, but follows no call */
	LBR_CS_CHECK_ABSENT,	/* its page cannot be read */
	LBR_CS_CHECK_NO_CODE,
	LBR_CS_CHECK_LOW,
	LBR_CS_CHECK_BAD_STACK,	/* there was no such word */
};

enum lbr_cs_role {
	LBR_CS_CALLER,
	LBR_CS_LABEL,		/* a caller, provided that a later one passes the check */
	LBR_CS_JUMP_TARGET,	/* no part of the chain: a jump is about to go there */
	LBR_CS_NO_CALLER,	/* the frame is the outermost */
};

/**
 * struct lbr_cs_candidate - a method's answer
 * @caller: the next frame
 * @role: what that is to the chain
 * @check: of its address
 * @rule: how code analysis got there, if it did
 */
struct lbr_cs_candidate {
	struct lbr_cs_frame caller;
	enum lbr_cs_role role;
	enum lbr_cs_check check;
	struct lbr_cs_rule rule;
};

/**
 * struct lbr_cs_hints - how far the chain has come in the ring
 * @next: the entry that should be the current frame's
 * @end: behind the oldest entry
 * @matched: frames of the chain that @next is past; 0 until the ring is read
 * @in_step: the hop into the current frame matched the entry before @next
 */
struct lbr_cs_hints {
	const struct lbr_cs_call *next, *end;
	unsigned int matched;
	bool in_step;
};

/**
 * struct lbr_cs_unwinder - one sample's inputs, and room for its methods
 * @sample: what is being unwound
 * @chain: the result so far
 * @depth: frames in @chain, with the labels that do not count yet
 * @has_uncalled: @uncalled is valid. Few chains need it, so it is cleared only then.
 * @uncalled: a bit for each frame of @chain that is no call's return address
 * @rows: the cache of tables' rows
 * @learned: the cache of code analysis
 * @code: the reader of code, with the memory and the budget
 * @hints: the position in the ring
 * @lacks_table: the current frame has no row, and no table that is on its way
 * @needs_skipped: a method asked for a register that the fast path skipped
 * @samples: counts samples, so that some work is done only now and then
 * @wins: frames found by each method, ever
 * @candidates: the frame, the best candidate so far, and the next
 * @saw_return: @to_epilogue has found a way out of the function
 * @to_epilogue: the paths from the frame's address, which later methods resume
 * @from_start: the paths from a function's start to the frame's address
 */
struct lbr_cs_unwinder {
	const struct lbr_cs_sample *sample;
	struct lbr_cs_chain *chain;
	unsigned int depth;
	bool has_uncalled;
	u64 uncalled[LBR_CS_MAX_FRAMES / 64];
	struct lbr_cs_rows *rows;
	struct lbr_cs_learned *learned;
	struct lbr_cs_code code;
	struct lbr_cs_hints hints;
	bool lacks_table, needs_skipped;
	u64 samples;
	u64 wins[LBR_CS_MAX_METHODS];
	struct lbr_cs_candidate candidates[3];
	bool saw_return;
	struct lbr_cs_flow to_epilogue, from_start;
};

/* Find @frame's caller. Unless the answer is LBR_CS_NONE, it is in @found. */
typedef enum lbr_cs_confidence lbr_cs_method(struct lbr_cs_unwinder *u,
					     const struct lbr_cs_frame *frame,
					     struct lbr_cs_candidate *found);

/* An address within the instruction that @frame is at: a call may end its function. */
static inline u64 lbr_cs_place(const struct lbr_cs_frame *frame)
{
	return frame->ip - !frame->interrupted;
}

#endif
