/* SPDX-License-Identifier: GPL-2.0 */
/* Follow the code from a function's entry to the frame's address. */
#ifndef LBR_CS_UNWIND_FROM_ENTRY_H
#define LBR_CS_UNWIND_FROM_ENTRY_H

#include "unwind/frame/frame.h"

/* How far an entry is followed. */
enum lbr_cs_reach { LBR_CS_PROLOGUE_ONLY, LBR_CS_PATH_IF_IT_FITS, LBR_CS_WHOLE_PATH };

/*
 * Suppose that @frame is of the function that @call goes to, and propose what follows.
 * If @call->from is 0 the entry is a guess, and any call may have made the frame.
 */
bool lbr_cs_try_entry(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      const struct lbr_cs_call *call, enum lbr_cs_reach reach);

#endif
