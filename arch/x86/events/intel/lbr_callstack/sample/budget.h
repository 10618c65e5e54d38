/* SPDX-License-Identifier: GPL-2.0 */
/* How much work a chain may take. Any context, IRQs off; the two come in pairs. */
#ifndef LBR_CS_BUDGET_H
#define LBR_CS_BUDGET_H

#include "unwind/unwind.h"

/*
 * Set @sample->allowance, for the current task. @irqs_were_off in the code that was
 * interrupted, or that asks for the chain.
 */
void lbr_cs_budget_take(struct lbr_cs_sample *sample, bool irqs_were_off);
/* Account for what @chain has taken. */
void lbr_cs_budget_return(const struct lbr_cs_sample *sample, const struct lbr_cs_chain *chain);

#endif
