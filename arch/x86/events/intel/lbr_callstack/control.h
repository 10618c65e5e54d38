/* SPDX-License-Identifier: GPL-2.0 */
/* Starting and stopping the module's parts, as the switch says. These may sleep. */
#ifndef LBR_CS_CONTROL_H
#define LBR_CS_CONTROL_H

#include <linux/types.h>

int lbr_cs_set_switch(bool on);
void lbr_cs_control_exit(void);

/* Return whether the switch is on. If so, it stays on until the second call. May sleep. */
bool lbr_cs_hold_switch_on(void);
void lbr_cs_release_switch(void);

#endif
