/* SPDX-License-Identifier: GPL-2.0 */
/* Architectural LBR moved whole, by XSAVES and XRSTORS. Callers have IRQs off. */
#ifndef LBR_CS_XSTATE_H
#define LBR_CS_XSTATE_H

#include <linux/sched.h>

int lbr_cs_xstate_init(void);
void lbr_cs_xstate_exit(void);

/* While loading, prepare the placeholders that every restore writes: @newest, and downwards. */
void lbr_cs_xstate_prepare(u64 newest);

/* Return the entries, newest first, or NULL if the ring was stopped or set up anew. */
const struct lbr_entry *lbr_cs_xstate_save(void);

/* Also starts recording user calls. */
void lbr_cs_xstate_restore(void);

#endif
