/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring as a source of hints. It names functions, and confirms a proposal
 * or objects to one, but never supplies a frame that is not on the stack.
 */
#ifndef LBR_CS_UNWIND_HINTS_H
#define LBR_CS_UNWIND_HINTS_H

#include "unwind/frame/frame.h"

/* The position for the current frame. The first call of a sample reads the ring. */
const struct lbr_cs_hints *lbr_cs_hints(struct lbr_cs_unwinder *u);

/* The LBR entry that should have made the current frame, or NULL. */
const struct lbr_cs_call *lbr_cs_expected_call(struct lbr_cs_unwinder *u);

bool lbr_cs_hints_confirm(struct lbr_cs_unwinder *u, u64 return_address);
bool lbr_cs_hints_disagree(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *caller);

/* Whether the return address that the ring expects lies on the stack before @slot. */
bool lbr_cs_skips_expected(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 slot);

#endif
