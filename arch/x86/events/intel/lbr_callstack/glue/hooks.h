/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_HOOKS_H
#define LBR_CS_HOOKS_H

/* Find the functions, while loading. */
int lbr_cs_hooks_init(void);
void lbr_cs_hooks_exit(void);

/* When stopping returns, no hook and no replacement is still running. */
int lbr_cs_hooks_start(void);
void lbr_cs_hooks_stop(void);

#endif
