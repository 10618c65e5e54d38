/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Explore the paths that lead on from an address, depth first. The flow stops
 * at each place that says something about the frame, and can then go on.
 */
#ifndef LBR_CS_UNWIND_FLOW_H
#define LBR_CS_UNWIND_FLOW_H

#include <linux/types.h>

#include "unwind/x86/machine.h"
#include "unwind/x86/reader.h"

#define LBR_CS_MAX_PENDING	32
#define LBR_CS_VISITED_BITS	9

/* What a path has been through. Each makes it less likely to be a real one. */
#define LBR_CS_PATH_CALLED	BIT(0)	/* a call, which may never return */
#define LBR_CS_PATH_GAP		BIT(1)	/* it went on behind an indirect jump */
#define LBR_CS_PATH_STRAYED	BIT(2)	/* signs that it left the function */
#define LBR_CS_PATH_MISALIGNED	BIT(3)	/* its calls disagree about alignment */
/* No conditional branch has come since the last call. */
#define LBR_CS_PATH_STRAIGHT	BIT(4)
/* A call's arguments stayed on the stack, as they do if it never returns. rsp is then wrong. */
#define LBR_CS_PATH_UNBALANCED	BIT(5)

struct lbr_cs_path {
	struct lbr_cs_state state;
	u64 ip;
	struct lbr_cs_value call_sp;	/* the stack pointer at the last call */
	u16 calls;			/* how many it has come to */
	u8 history;
	bool has_arguments;		/* words were pushed for a call, and not yet dropped */
};

/* Paths for later. When it is full, the oldest is forgotten. */
struct lbr_cs_pending {
	unsigned int top, count;
	struct lbr_cs_path paths[LBR_CS_MAX_PENDING];
};

enum lbr_cs_event {
	LBR_CS_AT_GOAL,
	LBR_CS_AT_CALL,
	LBR_CS_AT_RETURN,
	LBR_CS_AT_JUMP,		/* an indirect one, which may be a tail call */
	/* Only a flow that seeks an exit stops at these two. */
	LBR_CS_AT_FAR_JUMP,	/* the path's ip is its target already */
	LBR_CS_AT_FRAME_CHANGE,	/* the instruction has not been run yet */
	LBR_CS_FLOW_PAUSED,	/* at the limit of steps */
	LBR_CS_FLOW_OVER,
};

enum lbr_cs_order {
	LBR_CS_FORWARD_FIRST,	/* toward the goal, or else toward the function's end */
	LBR_CS_STRAIGHT_FIRST,	/* code that is written by hand branches off to its rare cases */
	LBR_CS_STUBS_FIRST,	/* also far back, where a JIT has its ways out */
};

/**
 * struct lbr_cs_flow - an exploration in progress
 * @code: the reader
 * @goal: an address to head for, or 0
 * @seeks_exit: it looks for the return address
 * @order: which side of a branch it takes first
 * @lowest_local: the most negative distance from the first rbp that a path has used, or 0
 * @steps: instructions decoded so far
 * @stray_steps: of those, on paths that seem to have left the function
 * @highest: of the targets of branches and jumps that seem to lie within the function
 * @event: what the flow last stopped at
 * @path: the current path. At a call, return or jump, its ip is behind @insn.
 * @insn: the last instruction
 * @target: where a return or jump goes
 * @likely: the other sides of branches
 * @unlikely: paths to try when those are used up
 * @generation: tells this flow's entries of @visited from older ones
 * @visited: branches and jumps that were taken. It can forget some.
 * @machine: symbols and stores
 */
struct lbr_cs_flow {
	struct lbr_cs_code *code;
	u64 goal;
	bool seeks_exit;
	enum lbr_cs_order order;
	s32 lowest_local;
	unsigned int steps, stray_steps;
	u64 highest;
	enum lbr_cs_event event;
	struct lbr_cs_path path;
	struct lbr_cs_insn insn;
	struct lbr_cs_value target;
	struct lbr_cs_pending likely, unlikely;
	u64 generation;
	u64 visited[1 << LBR_CS_VISITED_BITS];
	struct lbr_cs_machine machine;
};

void lbr_cs_flow_begin(struct lbr_cs_flow *flow, struct lbr_cs_code *code, u64 start, u64 goal);
void lbr_cs_flow_seek_exit(struct lbr_cs_flow *flow, struct lbr_cs_code *code, u64 start,
			   bool after_call);
enum lbr_cs_event lbr_cs_flow_next(struct lbr_cs_flow *flow, unsigned int max_steps);

/* Go on with another path: none goes on from a goal. */
static inline void lbr_cs_flow_end_path(struct lbr_cs_flow *flow)
{
	flow->event = LBR_CS_AT_GOAL;
}

/* The word @offset bytes above rsp on the current path. */
static inline struct lbr_cs_value lbr_cs_top(struct lbr_cs_flow *flow, int offset)
{
	const struct lbr_cs_state *state = &flow->path.state;

	return lbr_cs_load(&flow->machine, state, lbr_cs_plus(state->regs[LBR_CS_SP], offset));
}

#endif
