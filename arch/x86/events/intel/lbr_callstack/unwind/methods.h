/* SPDX-License-Identifier: GPL-2.0 */
/* The methods that need neither a table nor a function's code. */
#ifndef LBR_CS_UNWIND_METHODS_H
#define LBR_CS_UNWIND_METHODS_H

#include "unwind/frame/frame.h"

/* boundary.c */
lbr_cs_method lbr_cs_by_signal_frame, lbr_cs_by_root, lbr_cs_by_empty_stack;
bool lbr_cs_is_first_frame(const struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame);

/* frame_pointer.c */
lbr_cs_method lbr_cs_by_frame_record, lbr_cs_by_far_frame_record;
lbr_cs_method lbr_cs_by_expected_return, lbr_cs_by_frame_pointer;

/* interpreter.c */
lbr_cs_method lbr_cs_by_landing, lbr_cs_by_unbuilt_frame;
void lbr_cs_restore_moved_sp(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			     struct lbr_cs_candidate *found);

#endif
