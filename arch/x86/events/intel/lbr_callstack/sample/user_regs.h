/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_USER_REGS_H
#define LBR_CS_USER_REGS_H

#include <linux/ptrace.h>

#include "unwind/unwind.h"

/* Set @sample's ip and regs from @regs. */
void lbr_cs_copy_regs(struct lbr_cs_sample *sample, const struct pt_regs *regs);

/*
 * Set @sample's ip and regs to the current task's user state, or return false.
 * @nmi_in_kernel is the kernel code that the present NMI interrupted, or NULL.
 * IRQs off.
 */
bool lbr_cs_user_regs(const struct pt_regs *nmi_in_kernel, struct lbr_cs_sample *sample);

#endif
