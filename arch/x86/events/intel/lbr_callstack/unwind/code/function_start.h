/* SPDX-License-Identifier: GPL-2.0 */
/* Learn where the current frame's function begins from the look of the code. */
#ifndef LBR_CS_UNWIND_BACKWARD_H
#define LBR_CS_UNWIND_BACKWARD_H

#include "unwind/frame/frame.h"

bool lbr_cs_looks_like_entry(struct lbr_cs_code *code, u64 address);
bool lbr_cs_from_code_before(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);

#endif
