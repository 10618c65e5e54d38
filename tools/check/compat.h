/* SPDX-License-Identifier: GPL-2.0 */
/* In place of the module's compat.h: what the ring's logic needs of the kernel's headers. */
#ifndef CHECK_COMPAT_H
#define CHECK_COMPAT_H

#include <stdint.h>

#include <linux/types.h>

#define U8_MAX			UINT8_MAX
#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX

/* Only the suite's simulated registers see these numbers. */
#define MSR_LBR_TOS		0x1c9
#define MSR_LBR_NHM_FROM	0x680
#define MSR_LBR_NHM_TO		0x6c0
#define MSR_ARCH_LBR_FROM_0	0x1500
#define MSR_ARCH_LBR_TO_0	0x1600

struct lbr_entry {
	u64 from, to, info;
};

#endif
