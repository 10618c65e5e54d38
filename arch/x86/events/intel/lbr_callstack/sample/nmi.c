// SPDX-License-Identifier: GPL-2.0
/* Track the NMI that this CPU is handling, by one handler before perf's and one after it. */
#include <linux/kprobes.h>
#include <asm/nmi.h>

#include "sample/nmi.h"

#define BEFORE	"lbr_callstack_before"
#define AFTER	"lbr_callstack_after"

DEFINE_PER_CPU(struct lbr_cs_nmi, lbr_cs_nmi);

static int before_perf(unsigned int type, struct pt_regs *regs)
{
	this_cpu_inc(lbr_cs_nmi.serial);
	this_cpu_write(lbr_cs_nmi.regs, regs);
	return NMI_DONE;
}

NOKPROBE_SYMBOL(before_perf);

static int after_perf(unsigned int type, struct pt_regs *regs)
{
	this_cpu_write(lbr_cs_nmi.regs, NULL);
	return NMI_DONE;
}

NOKPROBE_SYMBOL(after_perf);

/* Register after_perf() first and remove it last, so that no NMI leaves its regs behind. */
int lbr_cs_nmi_start(void)
{
	int err = register_nmi_handler(NMI_LOCAL, after_perf, 0, AFTER);

	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, before_perf, NMI_FLAG_FIRST, BEFORE);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, AFTER);
	return err;
}

void lbr_cs_nmi_stop(void)
{
	unregister_nmi_handler(NMI_LOCAL, BEFORE);
	unregister_nmi_handler(NMI_LOCAL, AFTER);
}
