/* SPDX-License-Identifier: GPL-2.0 */
/* How much work a chain may take. Any context, IRQs off; the two come in pairs. */
#ifndef LBR_CS_BUDGET_H
#define LBR_CS_BUDGET_H

#include "unwind/unwind.h"

/* @irqs_were_off in the code that was interrupted, or that asks for the chain. */
int lbr_cs_budget_take(const struct lbr_cs_sample *sample, unsigned int frames, bool irqs_were_off);
void lbr_cs_budget_return(int taken, int left);

#endif
