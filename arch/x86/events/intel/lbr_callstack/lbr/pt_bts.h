/* SPDX-License-Identifier: GPL-2.0 */
/* Intel PT and BTS, which keep LBR out of every CPU while any of their events exists. */
#ifndef LBR_CS_PT_BTS_H
#define LBR_CS_PT_BTS_H

/* Once the hooks are in: look for events that came before them. May sleep. */
void lbr_cs_pt_bts_find_older(void);

/* Once the hooks are gone. May sleep. */
void lbr_cs_pt_bts_stop(void);

#endif
