/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_PAGER_H
#define LBR_CS_PAGER_H

/* The pager serves lbr_cs_want_page() and lbr_cs_want_study() of unwind/memory.h. */
int lbr_cs_pager_start(void);
void lbr_cs_pager_stop(void);

#endif
