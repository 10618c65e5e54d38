/* SPDX-License-Identifier: GPL-2.0 */
/* The NMI that this CPU is handling, which perf does not tell its hooks about. */
#ifndef LBR_CS_NMI_H
#define LBR_CS_NMI_H

#include <linux/percpu.h>
#include <linux/ptrace.h>

/**
 * struct lbr_cs_nmi - the present NMI
 * @regs: what it interrupted, or NULL outside of one. in_nmi() cannot tell
 *	that, since it also holds in the kernel's #DB and int3.
 * @serial: differs from one NMI to the next
 */
struct lbr_cs_nmi {
	struct pt_regs *regs;
	unsigned long serial;
};

DECLARE_PER_CPU(struct lbr_cs_nmi, lbr_cs_nmi);

int lbr_cs_nmi_start(void);
void lbr_cs_nmi_stop(void);

#endif
