/* SPDX-License-Identifier: GPL-2.0 */
/* The switch, and the adopted events that keep the module running without it. */
#ifndef LBR_CS_CONTROL_H
#define LBR_CS_CONTROL_H

#include <linux/compiler.h>
#include <linux/types.h>

extern bool lbr_cs_switch;

/* Any context. */
static inline bool lbr_cs_is_on(void)
{
	return READ_ONCE(lbr_cs_switch);
}

/* May sleep. */
int lbr_cs_set_switch(bool on);
void lbr_cs_control_exit(void);

/* Process context; these never sleep. The first fails once the switch is off. */
bool lbr_cs_adopted_get(void);
void lbr_cs_adopted_put(void);
unsigned int lbr_cs_adopted_count(void);

#endif
