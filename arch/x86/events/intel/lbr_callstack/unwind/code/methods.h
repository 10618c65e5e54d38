/* SPDX-License-Identifier: GPL-2.0 */
/* The methods that read machine code. They come in pairs that differ in reach. */
#ifndef LBR_CS_UNWIND_CODE_METHODS_H
#define LBR_CS_UNWIND_CODE_METHODS_H

#include "unwind/frame/frame.h"

/* to_return.c: follow the code from the frame's address to where its function returns. */
lbr_cs_method lbr_cs_by_near_return, lbr_cs_by_return;

/* entries.c: a call, in the ring or on the stack, names the function's entry. */
lbr_cs_method lbr_cs_by_named_prologue, lbr_cs_by_named_entry;
/* Or the look of the code suggests it. */
lbr_cs_method lbr_cs_by_nearest_prologue, lbr_cs_by_likely_entry;

/*
 * The rule at the start of @flow's path, if @address is to be the return address and the
 * kept registers have their caller's values by now.
 */
bool lbr_cs_rule_from_path(const struct lbr_cs_flow *flow, struct lbr_cs_value address,
			   struct lbr_cs_rule *rule);

/* The same, if rbp now points at the frame record. */
bool lbr_cs_rule_from_record(struct lbr_cs_flow *flow, struct lbr_cs_rule *rule);

#endif
