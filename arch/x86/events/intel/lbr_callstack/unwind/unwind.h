/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwinder: from registers, user memory and unwind tables to a chain of
 * checked return addresses. It touches no kernel state, and so also builds on
 * the host. Whoever links it supplies the functions of memory.h.
 */
#ifndef LBR_CS_UNWIND_H
#define LBR_CS_UNWIND_H

#include <linux/types.h>

#include "unwind/call.h"
#include "unwind/memory.h"

#define LBR_CS_MAX_FRAMES	2048
/* The default of perf_event_max_stack. */
#define LBR_CS_USUAL_DEPTH	127
/* How often a chain may go on at a lower stack address, and so on another stack. */
#define LBR_CS_MAX_STACK_SWITCHES	8

/* The general registers, in the order of their encoding. */
enum lbr_cs_reg {
	LBR_CS_AX, LBR_CS_CX, LBR_CS_DX, LBR_CS_BX,
	LBR_CS_SP, LBR_CS_BP, LBR_CS_SI, LBR_CS_DI,
	LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11,
	LBR_CS_R12, LBR_CS_R13, LBR_CS_R14, LBR_CS_R15,
	LBR_CS_NR_REGS
};

/* How a chain ended. Every value but the first is a reason for a cut. */
enum lbr_cs_end {
	LBR_CS_WHOLE,
	LBR_CS_CUT_TOO_DEEP,		/* there are more frames than room */
	LBR_CS_CUT_NO_RULE,		/* no method found a return address */
	LBR_CS_CUT_MISSING_PAGE,	/* code that was needed cannot be read */
	LBR_CS_CUT_BAD_STACK,		/* the stack is unreadable or does not grow */
	LBR_CS_CUT_LOW_ADDRESS,		/* an address lies below min_address */
	LBR_CS_CUT_BUDGET,		/* the work allowed for a sample is spent */
	LBR_CS_CUT_NO_CONTEXT,		/* no user state to start from, as in exec */
	LBR_CS_NR_ENDS
};

/* What speaks for a caller. unwinder.rst says which of these suffice. */
enum lbr_cs_evidence {
	/* Each of these establishes it. */
	LBR_CS_TABLE = BIT(0),		/* a row of the file's unwind table */
	LBR_CS_KERNEL = BIT(1),		/* a signal frame, or the process's first rsp */
	LBR_CS_PATTERN = BIT(2),	/* a runtime's known instructions */
	LBR_CS_RETURN_PATH = BIT(3),	/* a path without a call, to a ret or a prologue */
	LBR_CS_ENTRY_PATH = BIT(4),	/* a path from the entry that the caller called */
	/* Of these it takes two. */
	LBR_CS_EPILOGUE = BIT(5),	/* any other path out of the function */
	LBR_CS_PROLOGUE = BIT(6),	/* the function's prologue builds just this frame */
	LBR_CS_RING = BIT(7),		/* the ring expects this return address */
	LBR_CS_RBP = BIT(8),		/* rbp points at the word below the slot */
	LBR_CS_ABI = BIT(9),		/* a whole path ends at a slot that is aligned */
	LBR_CS_NEAREST = BIT(10),	/* no other word on the way could be the address */
	LBR_CS_LIKELY_PROLOGUE = BIT(11), /* one that may be the function's builds this frame */
	/* These qualify the others. */
	LBR_CS_THIS_STACK = BIT(12),	/* the rule need not hold at the next sample */
	LBR_CS_CACHED = BIT(13),	/* it was established at an earlier one */
};

/**
 * struct lbr_cs_allowance - the work that a chain may take, in instructions
 * @initial: at once, whatever the limit on its depth
 * @per_frame: what each frame beyond LBR_CS_USUAL_DEPTH earns, once it is found
 * @reserve: for the walk by frame pointers behind a cut, and for nothing else
 */
struct lbr_cs_allowance {
	int initial, per_frame, reserve;
};

#define LBR_CS_BUDGET		400000
#define LBR_CS_FRAME_BUDGET	1400
#define LBR_CS_RESERVE		18000
#define LBR_CS_FULL_ALLOWANCE \
	((struct lbr_cs_allowance){ LBR_CS_BUDGET, LBR_CS_FRAME_BUDGET, LBR_CS_RESERVE })

/**
 * struct lbr_cs_sample - where a thread is
 * @ip: the next instruction that it will run
 * @regs: its general registers
 * @space: names the address space, and is never reused
 * @start_stack: the stack pointer that the process started with
 * @min_address: no true frame lies below this
 * @allowance: for this chain
 * @budget: where the work that is left is counted. The unwinder sets it, and takes from
 *	it as the functions of memory.h do. It may end below zero.
 */
struct lbr_cs_sample {
	u64 ip;
	u64 regs[LBR_CS_NR_REGS];
	u64 space;
	u64 start_stack;
	u64 min_address;
	struct lbr_cs_allowance allowance;
	int *budget;
};

/**
 * struct lbr_cs_chain - the unwinder's answer
 * @ip: room for the sampled address and then the return addresses
 * @max: the size of @ip, from 1 to LBR_CS_MAX_FRAMES
 * @nr: how many are established
 * @end: whether the chain is whole. One of exactly @max frames can be.
 * @length: @nr, or more if the marker and frames by frame pointers follow those. The
 *	marker at the end of a cut chain is the caller's to add.
 * @wants_hints: it met generated code, or code without a table
 * @trace: NULL, or called for each caller as it is established
 */
struct lbr_cs_chain {
	u64 *ip;
	unsigned int max;
	unsigned int nr;
	enum lbr_cs_end end;
	unsigned int length;
	bool wants_hints;
	void (*trace)(unsigned int index, u64 ip, u64 sp, unsigned int method, u16 evidence);
};

/* How many entries of @chain fit into @room, if the marker must follow them when @cut. */
static inline unsigned int lbr_cs_chain_fit(const struct lbr_cs_chain *chain, unsigned int room,
					    bool cut)
{
	unsigned int length = chain->length < room - cut ? chain->length : room - cut;

	/* Two markers never stand side by side. */
	return length == chain->nr + 1 ? chain->nr : length;
}

/* Even with five levels of page tables. */
static inline bool lbr_cs_is_user_address(u64 address)
{
	return !(address >> 56);
}

/* Rows of tables and learned rules. One is shared by all CPUs, without a lock. */
struct lbr_cs_cache;
/* Room to work in, too large for an NMI's stack. One user at a time. */
struct lbr_cs_unwinder;

/* Both start as this many zeroed bytes. */
extern const size_t lbr_cs_cache_size, lbr_cs_unwinder_size;
#define LBR_CS_MAX_UNWINDER_SIZE	(28 << 10)

/* Any context, NMIs too. Never sleeps, and stops when the budget is spent. */
void lbr_cs_unwind(struct lbr_cs_cache *cache, struct lbr_cs_unwinder *unwinder,
		   struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		   struct lbr_cs_chain *chain);

/* For a thread whose @sample->ip is not a place in its program. @chain->end is left alone. */
void lbr_cs_unwind_without_evidence(struct lbr_cs_memory *memory,
				    const struct lbr_cs_sample *sample, struct lbr_cs_chain *chain);

/* Whether no call returns to frame @index of the last chain, as with both of a signal's. */
bool lbr_cs_is_uncalled(const struct lbr_cs_unwinder *unwinder, unsigned int index);

/* The name of the method @index, or NULL past the last. */
const char *lbr_cs_method_name(unsigned int index);

/* Never try that method again. Replay learns from this what a method is worth. */
void lbr_cs_leave_out(struct lbr_cs_unwinder *unwinder, unsigned int index);

enum lbr_cs_call_kind {
	LBR_CS_NO_CALL,			/* a signal's frames, for one */
	LBR_CS_DIRECT_CALL,
	LBR_CS_INDIRECT_CALL,
};

/*
 * Decode the call that ends at @return_address. @call->to is 0 unless it is
 * direct. With LBR_CS_NO_CALL, @call->from is @return_address.
 */
enum lbr_cs_call_kind lbr_cs_call_before(struct lbr_cs_memory *memory, u64 return_address,
					 struct lbr_cs_call *call);

#endif
