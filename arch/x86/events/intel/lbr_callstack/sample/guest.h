/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_GUEST_H
#define LBR_CS_GUEST_H

#include <linux/sched.h>

bool __lbr_cs_interrupted_guest(void);

/*
 * Whether the present interrupt or NMI ended the run of a KVM guest. perf then reports
 * the guest's IP, and would look up a chain's addresses in the guest too. Any context.
 */
static inline bool lbr_cs_interrupted_guest(void)
{
	return unlikely(current->flags & PF_VCPU) && __lbr_cs_interrupted_guest();
}

#endif
