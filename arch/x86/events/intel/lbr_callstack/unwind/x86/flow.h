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

struct lbr_cs_path {
	struct lbr_cs_state state;
	u64 ip;
	struct lbr_cs_value call_sp;	/* the stack pointer at the last call */
	u16 calls;			/* how many it has come to */
	u8 history;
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
	LBR_CS_AT_LINK,		/* a callee pops its return address into the record at rbp */
	LBR_CS_AT_PROLOGUE,	/* rbp has been pushed, and is about to be set */
	LBR_CS_FLOW_PAUSED,	/* at the limit of steps */
	LBR_CS_FLOW_OVER,
};

/**
 * struct lbr_cs_flow - an exploration in progress
 * @code: the reader
 * @goal: an address to head for, or 0
 * @seeks_exit: it looks for the return address, and takes short cuts to that
 * @steps: instructions decoded so far
 * @lowest: of the targets of branches and jumps that seem to lie within the function
 * @highest: likewise
 * @has_locals_below_bp: some path has used a word there
 * @event: what the flow last stopped at
 * @path: the current path. At a call, return or jump, its ip is behind @insn.
 * @insn: the last instruction
 * @target: where a return or jump goes, or the return address at a link or prologue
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
	unsigned int steps;
	u64 lowest, highest;
	bool has_locals_below_bp;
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

#endif
