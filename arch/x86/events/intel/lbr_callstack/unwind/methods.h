/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the unwinder that only its loop calls. */
#ifndef LBR_CS_UNWIND_METHODS_H
#define LBR_CS_UNWIND_METHODS_H

#include "unwind/frame/frame.h"

/* kernel.c */
lbr_cs_method lbr_cs_by_signal_frame, lbr_cs_by_empty_stack;

/*
 * cached.c: add callers to the chain while their rules are in a cache, up to a depth of
 * @limit, and move @frame up. Return whether it is then the outermost.
 */
bool lbr_cs_follow_cached_rules(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame,
				unsigned int limit);

#endif
