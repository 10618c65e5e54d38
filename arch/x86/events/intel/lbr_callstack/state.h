/* SPDX-License-Identifier: GPL-2.0 */
/* The switch's value, and the adopted events that keep the module running without it. */
#ifndef LBR_CS_STATE_H
#define LBR_CS_STATE_H

#include <linux/compiler.h>
#include <linux/workqueue.h>

extern bool lbr_cs_switch;

/* Any context. */
static inline bool lbr_cs_is_on(void)
{
	return READ_ONCE(lbr_cs_switch);
}

/* For control.c. @when_unused is queued when the last adopted event ends after the switch. */
void lbr_cs_state_set(bool on, struct work_struct *when_unused);

/* Process context; these never sleep. The first fails once the switch is off. */
bool lbr_cs_adopted_get(void);
void lbr_cs_adopted_put(void);

/* Any context. */
unsigned int lbr_cs_adopted_count(void);

#endif
