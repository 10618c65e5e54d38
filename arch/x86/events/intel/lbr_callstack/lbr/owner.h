/* SPDX-License-Identifier: GPL-2.0 */
/* Whose calls each CPU's ring holds, and whether the module may use it. */
#ifndef LBR_CS_CPU_H
#define LBR_CS_CPU_H

#include <linux/sched.h>

#include "lbr/task.h"

/* Why no CPU's ring may be used. */
enum lbr_cs_ban {
	LBR_CS_BAN_EXCLUSIVE,
	LBR_CS_BAN_SUSPEND,
};

int lbr_cs_cpus_start(void);
void lbr_cs_cpus_stop(void);
unsigned int lbr_cs_busy_cpus(void);

/* Process context, IRQs on. Each returns when the CPUs have followed. */
void lbr_cs_cpus_ban(enum lbr_cs_ban ban, bool banned);
void lbr_cs_cpus_follow_table(void);
void lbr_cs_cpus_follow_task(struct task_struct *task);

/* The rest concern this CPU. These come with IRQs off. */
void lbr_cs_cpu_switch_to(struct task_struct *next);
void lbr_cs_cpu_perf_user_comes(void);
void lbr_cs_cpu_perf_user_goes(void);

/* Process context. */
void lbr_cs_cpu_follow_table(void);
void lbr_cs_cpu_set_guest(bool loaded);
void lbr_cs_cpu_forget_calls(void);
void lbr_cs_cpu_expect_return(void);

/* Any context, the #DB of a kernel watchpoint too. */
void lbr_cs_cpu_after_debug_trap(void);

/* Any context with IRQs off: the current task's state; its calls, newest first. */
struct lbr_cs_task *lbr_cs_cpu_tracked_task(void);
unsigned int lbr_cs_cpu_read_calls(struct lbr_cs_call calls[LBR_CS_MAX_CALLS]);

#endif
