/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Most samples in a large function are at an address never seen before. These
 * reuse what is known about the function, and decode its prologue at most.
 * True comes with a rule that leads to s->caller.
 */
#ifndef LBR_CS_UNWIND_SHORTCUT_H
#define LBR_CS_UNWIND_SHORTCUT_H

#include "unwind/frame/frame.h"

bool lbr_cs_from_block(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_from_same_function(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
void lbr_cs_remember_for_function(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule);

#endif
