/* SPDX-License-Identifier: GPL-2.0 */
/* Hops without a rule. Each returns true with a rule that leads to s->caller, this time. */
#ifndef LBR_CS_UNWIND_FALLBACK_H
#define LBR_CS_UNWIND_FALLBACK_H

#include "unwind/frame/frame.h"

bool lbr_cs_by_expected_return(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_by_frame_pointer(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_by_top_of_stack(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);

bool lbr_cs_hop_if_intact(struct lbr_cs_scratch *s);
bool lbr_cs_nothing_above(struct lbr_cs_scratch *s);

#endif
