/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks are tracked, and for how long. */
#ifndef LBR_CS_ARMING_H
#define LBR_CS_ARMING_H

#include <linux/sched.h>

int lbr_cs_arming_start(void);
void lbr_cs_arming_stop(void);

/* Track the tasks that already have events. May sleep. */
void lbr_cs_arming_survey(void);

/* Process context, IRQs on; these never sleep. */
void lbr_cs_arm_task(struct task_struct *task);
void lbr_cs_arm_all(u64 event_id);
void lbr_cs_disarm(u64 event_id);
void lbr_cs_arming_fork(struct task_struct *child);
void lbr_cs_arming_exec(bool gained_privilege);
void lbr_cs_arming_exit(void);

/* Any context with IRQs off: someone asked for the current task's chain. */
void lbr_cs_arm_by_request(void);

#endif
