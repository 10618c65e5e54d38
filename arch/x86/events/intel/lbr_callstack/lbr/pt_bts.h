/* SPDX-License-Identifier: GPL-2.0 */
/* Intel PT and BTS, which keep LBR out of every CPU while any of their events exists. */
#ifndef LBR_CS_EXCLUSION_H
#define LBR_CS_EXCLUSION_H

/* Once the hooks are in: look for events that came before them. May sleep. */
int lbr_cs_exclusion_survey(void);

/* Once the hooks are gone. May sleep. */
void lbr_cs_exclusion_stop(void);

/* From the hook on x86_add_exclusive(): process context, IRQs on. */
void lbr_cs_exclusion_claimed(unsigned int claimant);

#endif
