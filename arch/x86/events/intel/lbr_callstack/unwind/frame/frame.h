/* SPDX-License-Identifier: GPL-2.0 */
/* What every method works with: a frame, a rule, a step to the caller, and the unwinder. */
#ifndef LBR_CS_UNWIND_FRAME_H
#define LBR_CS_UNWIND_FRAME_H

#include <linux/string.h>
#include <linux/types.h>

#include "unwind/x86/flow.h"

#define LBR_CS_CALLEE_SAVED	(BIT(LBR_CS_BX) | BIT(LBR_CS_BP) | GENMASK(LBR_CS_R15, LBR_CS_R12))
#define LBR_CS_MAX_PROPOSALS	4

/* The callee-saved registers that compilers and the loader base frames on. */
enum lbr_cs_kept { LBR_CS_KEPT_BP, LBR_CS_KEPT_BX, LBR_CS_NR_KEPT };

/* How a frame came to stand at its address. */
enum lbr_cs_arrival {
	LBR_CS_CALLED,		/* a call lies before the address */
	LBR_CS_PUSHED,		/* a runtime or the kernel is known to use it as a return address */
	LBR_CS_JUMPED,		/* a return or a jump will go there, and no more is known */
	LBR_CS_INTERRUPTED,	/* a sample or a signal stopped it, with all its registers */
};

/**
 * struct lbr_cs_frame - one function's activation
 * @ip: where it will go on
 * @sp: its stack pointer there
 * @saved: where an inner frame has saved each kept register, or 0 if @regs has it
 * @regs: the registers, as of the last sample, signal or row that gave them all
 * @spilled: a bit for each of @regs that holds the register's address and not its value
 * @lost: a bit for each register that a rule has not kept track of since
 * @arrival: an enum lbr_cs_arrival
 */
struct lbr_cs_frame {
	u64 ip, sp;
	u64 saved[LBR_CS_NR_KEPT];
	const u64 *regs;
	u16 spilled, lost;
	u8 arrival;
};

/* The slot is the stack word that holds the return address. */
enum lbr_cs_rule_kind {
	LBR_CS_RULE_SLOT,		/* slot = base + offset */
	LBR_CS_RULE_INDIRECT,		/* slot = *(base + extra) + offset */
	/* In these two, the address has left its slot, which is at rsp + offset. */
	LBR_CS_RULE_REGISTER,		/* it is in base */
	LBR_CS_RULE_CONTEXT,		/* it is at base + extra, as in swapcontext() */
};

/* What a rule has in place of a base register if it leads to no caller. */
enum {
	LBR_CS_OUTERMOST = LBR_CS_NR_REGS,	/* there is none */
	LBR_CS_NO_RULE,				/* it is not known */
};

/* Where the caller's value of a kept register is: some words from one of these. */
enum lbr_cs_anchor {
	LBR_CS_UNCHANGED,
	LBR_CS_BY_SLOT,
	LBR_CS_BY_BP,
	LBR_CS_BY_SP,
	LBR_CS_BY_BASE,
	LBR_CS_NOWHERE,
};

/* For @sp_from: the word below the frame record. */
#define LBR_CS_SP_BELOW_RECORD	LBR_CS_NR_REGS

/**
 * struct lbr_cs_rule - how to get from a frame at one address to its caller
 * @usual: all that most rules need, and all that the cache of rows keeps:
 * @offset: see enum lbr_cs_rule_kind
 * @lost: a bit for each register that has changed, but is not followed
 * @bp_words: rbp is saved so many words below the slot, unless this is 0
 * @base: an enum lbr_cs_reg, LBR_CS_OUTERMOST or LBR_CS_NO_RULE
 * @unusual: the rest, which is then zero:
 * @extra: see enum lbr_cs_rule_kind
 * @saved: an enum lbr_cs_anchor and a distance for each kept register
 * @dropped: words above the slot that the return removes too; negative if a callee has put
 *	its return address among its caller's words
 * @kind: an enum lbr_cs_rule_kind
 * @sp_from: if the slot may have been moved: what holds the caller's rsp
 */
struct lbr_cs_rule {
	union {
		u64 usual;
		struct {
			u8 base;
			u8 bp_words;
			u16 lost;
			s32 offset;
		};
	};
	union {
		u64 unusual;
		struct {
			s16 extra;
			struct {
				u16 anchor : 3;
				s16 words : 13;
			} saved[LBR_CS_NR_KEPT];
			s8 dropped;
			u8 kind : 3;
			u8 sp_from : 5;
		};
	};
};

/* What the word in the return address's place turned out to be. */
enum lbr_cs_check {
	LBR_CS_CHECK_PASSED,	/* it follows a call, or is known to be pushed */
	LBR_CS_CHECK_UNCALLED,	/* it is code, but follows no call */
	LBR_CS_CHECK_ABSENT,	/* its page cannot be read */
	LBR_CS_CHECK_NO_CODE,
	LBR_CS_CHECK_LOW,
	LBR_CS_CHECK_NO_WORD,	/* there was no such word */
};

/* What an established step is to the chain. */
enum lbr_cs_role {
	LBR_CS_CALLER,
	LBR_CS_LABEL,		/* a caller, provided that a later one passes the check */
	LBR_CS_JUMP_TARGET,	/* no part of the chain: a jump is about to go there */
	LBR_CS_ROOT,		/* the frame is the outermost */
	LBR_CS_DEAD_END,	/* the frame has no caller that can be reported */
};

/**
 * struct lbr_cs_step - from a frame to what may be its caller
 * @caller: that frame
 * @slot: where its address was read from
 * @rule: which led there, unless a table's row or a signal frame did
 * @evidence: bits of enum lbr_cs_evidence
 * @check: an enum lbr_cs_check
 * @role: an enum lbr_cs_role, once it is established
 */
struct lbr_cs_step {
	struct lbr_cs_frame caller;
	u64 slot;
	struct lbr_cs_rule rule;
	u16 evidence;
	u8 check, role;
};

/**
 * struct lbr_cs_hints - how far the chain has come in the ring
 * @next: the entry that should be the current frame's
 * @end: behind the oldest entry
 * @matched: frames of the chain that @next is past; 0 until the ring is read
 * @in_step: the step into the current frame matched the entry before @next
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
 * @stack_switches: steps so far that went down the stack
 * @has_uncalled: @uncalled is valid. Few chains need it, so it is cleared only then.
 * @lacks_table: the current frame has no row, and no table that is on its way
 * @missed_register: a rule or a row has asked for one that is lost
 * @missed_stack: a part of the stack that the current frame needs cannot be read
 * @missed_low: the current frame's table or epilogue has led to an address below the lowest
 * @last_wanted_hints: the chain before this one met generated code, or code without a table
 * @left_out: a bit for each method that is not to be tried
 * @rows: the cache of tables' rules
 * @learned: the cache of all others
 * @code: the reader of code, with the memory and the budget
 * @hints: the position in the ring
 * @samples: counts samples, so that some work is done only now and then
 * @step: the established step from the current frame
 * @nr_proposals: how many @proposals there are
 * @proposals: steps from the current frame that await more evidence
 * @registers: what frames' @regs point at, in turn
 * @uncalled: a bit for each frame of @chain that is no call's return address
 * @flow: room for one analysis of code at a time
 */
struct lbr_cs_unwinder {
	const struct lbr_cs_sample *sample;
	struct lbr_cs_chain *chain;
	unsigned int depth, stack_switches;
	bool has_uncalled, lacks_table, missed_register, missed_stack, missed_low;
	bool last_wanted_hints;
	u32 left_out;
	struct lbr_cs_rows *rows;
	struct lbr_cs_learned *learned;
	struct lbr_cs_code code;
	struct lbr_cs_hints hints;
	u64 samples;
	struct lbr_cs_step step;
	unsigned int nr_proposals;
	struct lbr_cs_step proposals[LBR_CS_MAX_PROPOSALS];
	u64 registers[2][LBR_CS_NR_REGS];
	u64 uncalled[LBR_CS_MAX_FRAMES / 64];
	struct lbr_cs_flow flow;
};

/* Propose callers of @frame. Return true as soon as one is established, as @u->step. */
typedef bool lbr_cs_method(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

static inline bool lbr_cs_is_interrupted(const struct lbr_cs_frame *frame)
{
	return frame->arrival == LBR_CS_INTERRUPTED;
}

/* An address within the instruction that @frame is at: a call may end its function. */
static inline u64 lbr_cs_place(const struct lbr_cs_frame *frame)
{
	return frame->ip - (frame->arrival == LBR_CS_CALLED);
}

/* Room for the registers of @frame's caller. */
static inline u64 *lbr_cs_next_registers(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_frame *frame)
{
	return u->registers[frame->regs == u->registers[0]];
}

static inline void lbr_cs_add_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	if (frame->arrival != LBR_CS_CALLED) {
		if (!u->has_uncalled)
			memset(u->uncalled, 0, sizeof(u->uncalled));
		u->has_uncalled = true;
		u->uncalled[u->depth / 64] |= BIT(u->depth % 64);
	}
	u->chain->ip[u->depth++] = frame->ip;
}

static inline bool lbr_cs_is_uncalled_frame(const struct lbr_cs_unwinder *u, unsigned int index)
{
	return u->has_uncalled && (u->uncalled[index / 64] & BIT(index % 64));
}

#endif
