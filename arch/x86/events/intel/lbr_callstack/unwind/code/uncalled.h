/* SPDX-License-Identifier: GPL-2.0 */
/* What a code address can be that lies where a return address should. */
#ifndef LBR_CS_UNWIND_PUSHED_H
#define LBR_CS_UNWIND_PUSHED_H

#include "unwind/frame/frame.h"

enum lbr_cs_pushed {
	LBR_CS_PUSHED_RECORDED,	/* a frame, which a frame-pointer walk reports too */
	LBR_CS_PUSHED_LABEL,	/* a frame, provided that a later hop is proved */
	LBR_CS_PUSHED_TARGET,	/* no frame: a jump is about to go there */
	LBR_CS_PUSHED_POINTER,	/* a function's address, so the rule is wrong */
};

enum lbr_cs_pushed lbr_cs_classify_pushed(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule);

#endif
