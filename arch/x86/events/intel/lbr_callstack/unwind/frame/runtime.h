/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the unwinder asks the files of runtimes/, without knowing any of them.
 * Each function puts its question to every runtime in turn.
 */
#ifndef LBR_CS_UNWIND_RUNTIME_H
#define LBR_CS_UNWIND_RUNTIME_H

#include "unwind/frame/frame.h"

/* The instructions at the frame's address show where its caller is, or that it has none. */
lbr_cs_method lbr_cs_by_runtime;

/* Whether @address is put on stacks as a return address, although no call lies before it. */
bool lbr_cs_is_pushed_return(struct lbr_cs_code *code, u64 address);

/* Whether the instruction that a path from @frame has stopped at establishes a step. */
bool lbr_cs_runtime_ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			      struct lbr_cs_flow *flow);

/* Correct the established @step for what a runtime has done to the caller's frame. */
void lbr_cs_runtime_amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  struct lbr_cs_step *step);

#endif
