/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One file for each runtime, which holds all that is particular to it. A pattern counts as
 * evidence, so it must be narrow enough to match that runtime alone. No file reads a
 * runtime's name, its version or any of its data besides the stack.
 */
#ifndef LBR_CS_UNWIND_RUNTIMES_H
#define LBR_CS_UNWIND_RUNTIMES_H

#include "unwind/frame/evidence.h"

/**
 * struct lbr_cs_runtime - its answers to the questions of frame/runtime.h; each may be NULL
 * @propose: for lbr_cs_by_runtime()
 * @is_pushed_return: for lbr_cs_is_pushed_return()
 * @ends_path: for lbr_cs_runtime_ends_path()
 * @amend: for lbr_cs_runtime_amend()
 */
struct lbr_cs_runtime {
	lbr_cs_method *propose;
	bool (*is_pushed_return)(struct lbr_cs_code *code, u64 address);
	bool (*ends_path)(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_flow *flow);
	void (*amend)(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      struct lbr_cs_step *step);
};

extern const struct lbr_cs_runtime lbr_cs_boost, lbr_cs_dotnet, lbr_cs_erlang, lbr_cs_go,
	lbr_cs_hotspot, lbr_cs_libc, lbr_cs_libgcc, lbr_cs_luajit, lbr_cs_sbcl, lbr_cs_v8,
	lbr_cs_wine;

/* Say that the frame's caller cannot be known, so that no later method guesses one. */
static inline bool lbr_cs_give_up(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return lbr_cs_propose(u, frame, lbr_cs_slot_rule(LBR_CS_NO_RULE, 0), LBR_CS_PATTERN);
}

#endif
