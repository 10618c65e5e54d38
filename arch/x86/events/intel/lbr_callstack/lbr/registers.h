/* SPDX-License-Identifier: GPL-2.0 */
/* Starting, stopping and clearing this CPU's LBR. Callers have IRQs off. */
#ifndef LBR_CS_REGISTERS_H
#define LBR_CS_REGISTERS_H

#include <linux/bits.h>
#include <linux/types.h>

#include "unwind/call.h"

/**
 * struct lbr_cs_format - which LBR this machine has
 * @depth: entries in the ring, at most LBR_CS_MAX_CALLS
 * @arch: Architectural LBR, whose newest entry is always entry 0. In a legacy
 *	ring the entries stay in place, and the register TOS names the newest.
 * @xsaves: XSAVES and XRSTORS move the whole ring
 * @has_info: each entry has an INFO register
 * @cycles_in_to: the top 16 bits of TO count cycles
 * @coexists_with_pt: Intel PT may trace while the ring records
 */
struct lbr_cs_format {
	unsigned int depth;
	bool arch;
	bool xsaves;
	bool has_info;
	bool cycles_in_to;
	bool coexists_with_pt;
};

/* Set once, while loading. */
extern struct lbr_cs_format lbr_cs_format;

enum lbr_cs_privilege {
	LBR_CS_USER_CALLS,
	LBR_CS_KERNEL_CALLS,
};

/* IA32_LBR_CTL of Architectural LBR, with the names of Intel's manual. A set bit records. */
#define LBR_CTL_LBREN		BIT(0)
#define LBR_CTL_OS		BIT(1)
#define LBR_CTL_USR		BIT(2)
#define LBR_CTL_CALL_STACK	BIT(3)
#define LBR_CTL_NEAR_REL_CALL	BIT(19)
#define LBR_CTL_NEAR_IND_CALL	BIT(20)
#define LBR_CTL_NEAR_RET	BIT(21)

/* The IA32_LBR_CTL that records near calls and returns, as a stack. */
static inline u64 lbr_cs_arch_control(enum lbr_cs_privilege privilege)
{
	return LBR_CTL_LBREN | LBR_CTL_CALL_STACK |
	       LBR_CTL_NEAR_REL_CALL | LBR_CTL_NEAR_IND_CALL | LBR_CTL_NEAR_RET |
	       (privilege == LBR_CS_USER_CALLS ? LBR_CTL_USR : LBR_CTL_OS);
}

bool lbr_cs_hw_exists(void);
bool lbr_cs_hw_is_recording(void);
void lbr_cs_hw_set_filter(enum lbr_cs_privilege privilege);

/* Return false, having changed nothing, if the ring was recording already. */
bool lbr_cs_hw_start(enum lbr_cs_privilege privilege);
void lbr_cs_hw_stop(void);

/* Leave the stopped ring as Linux's driver does after a reset. */
void lbr_cs_hw_wipe(void);

#endif
