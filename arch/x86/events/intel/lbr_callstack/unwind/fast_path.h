/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_FAST_PATH_H
#define LBR_CS_UNWIND_FAST_PATH_H

#include "unwind/frame/frame.h"

/* Add callers to the chain and move @frame up. Return whether it is then the outermost. */
bool lbr_cs_fast_path(struct lbr_cs_unwinder *u, struct lbr_cs_frame *frame);

#endif
