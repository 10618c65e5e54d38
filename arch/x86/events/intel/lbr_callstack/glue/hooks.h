/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel functions that the module watches or replaces. */
#ifndef LBR_CS_HOOKS_H
#define LBR_CS_HOOKS_H

#include <linux/types.h>

/*
 * While loading: find the functions, and try those that can be made to run. Return an
 * error if chains cannot do without one that is missing. Otherwise return NULL, or, with
 * @for_ring, the name of a missing one that the ring needs.
 */
const char *lbr_cs_hooks_find(bool for_ring);

/* Once it is settled whether a ring is used. */
int lbr_cs_hooks_init(void);
void lbr_cs_hooks_exit(void);

/* When stopping returns, no hook and no replacement is still running. */
int lbr_cs_hooks_start(void);
void lbr_cs_hooks_stop(void);

#endif
