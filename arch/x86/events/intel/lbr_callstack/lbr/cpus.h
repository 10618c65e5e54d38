/* SPDX-License-Identifier: GPL-2.0 */
/* Every CPU's ring, kept in step with the table of tracked tasks. */
#ifndef LBR_CS_CPUS_H
#define LBR_CS_CPUS_H

#include <linux/sched.h>

/* Why no CPU's ring may be used. */
enum lbr_cs_reservation {
	LBR_CS_FOR_PT_OR_BTS,
	LBR_CS_FOR_SUSPEND,
};

extern struct lbr_cs_cpu __percpu *lbr_cs_cpus;

/* This does not change after loading. */
static inline bool lbr_cs_ring_is_used(void)
{
	return !!lbr_cs_cpus;
}

int lbr_cs_cpus_init(void);
void lbr_cs_cpus_exit(void);
int lbr_cs_cpus_start(void);
void lbr_cs_cpus_stop(void);

/* Process context, IRQs on. Each returns once the CPUs have started or paused their rings. */
void lbr_cs_cpus_reserve(enum lbr_cs_reservation reason, bool reserved);
void lbr_cs_cpus_follow_table(void);
void lbr_cs_cpus_follow_task(struct task_struct *task);

/* On this CPU alone. Any context but an NMI. */
void lbr_cs_cpu_follow_table(void);
void lbr_cs_cpu_forget_calls(void);

#endif
