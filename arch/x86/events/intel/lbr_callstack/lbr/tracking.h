/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks are tracked, and for how long. */
#ifndef LBR_CS_TRACKING_H
#define LBR_CS_TRACKING_H

#include <linux/sched.h>

void lbr_cs_tracking_init(bool (*wants_records)(struct task_struct *task));
void lbr_cs_tracking_start(void);
void lbr_cs_tracking_stop(void);

#endif
