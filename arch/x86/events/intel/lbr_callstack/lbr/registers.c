// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and clearing this CPU's LBR. Callers have IRQs off. */
#include <linux/cache.h>

#include "compat.h"
#include "lbr/registers.h"

/* MSR_LBR_SELECT of a legacy LBR, with the names of Intel's manual. These suppress branches. */
#define SELECT_CPL_EQ_0		BIT(0)
#define SELECT_CPL_NEQ_0	BIT(1)
#define SELECT_JCC		BIT(2)
#define SELECT_NEAR_IND_JMP	BIT(6)
#define SELECT_NEAR_REL_JMP	BIT(7)
#define SELECT_FAR_BRANCH	BIT(8)
/* This one makes a return pop the newest entry. */
#define SELECT_EN_CALLSTACK	BIT(9)

/* Suppressing all else leaves near calls and returns. */
#define SELECT_CALL_STACK	(SELECT_EN_CALLSTACK | SELECT_JCC | SELECT_NEAR_IND_JMP | \
				 SELECT_NEAR_REL_JMP | SELECT_FAR_BRANCH)

struct lbr_cs_format lbr_cs_format __ro_after_init;

/* A hypervisor may fault on registers that its CPUID promises. Any context. */
bool lbr_cs_hw_exists(void)
{
	u64 value;

	if (lbr_cs_format.arch)
		return !rdmsrq_safe(MSR_ARCH_LBR_CTL, &value) &&
		       !rdmsrq_safe(MSR_ARCH_LBR_FROM_0, &value);
	return !rdmsrq_safe(MSR_LBR_SELECT, &value) && !rdmsrq_safe(MSR_LBR_TOS, &value) &&
	       !rdmsrq_safe(MSR_LBR_NHM_FROM + lbr_cs_format.depth - 1, &value);
}

bool lbr_cs_hw_is_recording(void)
{
	if (lbr_cs_format.arch)
		return __rdmsr(MSR_ARCH_LBR_CTL) & LBR_CTL_LBREN;
	return __rdmsr(MSR_IA32_DEBUGCTLMSR) & DEBUGCTLMSR_LBR;
}

/*
 * Architectural LBR has its filter in IA32_LBR_CTL, which lbr_cs_hw_start() writes.
 * There this only sets the depth, and so also clears the ring.
 */
void lbr_cs_hw_set_filter(enum lbr_cs_privilege privilege)
{
	if (lbr_cs_format.arch)
		native_wrmsrq(MSR_ARCH_LBR_DEPTH, lbr_cs_format.depth);
	else if (privilege == LBR_CS_USER_CALLS)
		native_wrmsrq(MSR_LBR_SELECT, SELECT_CALL_STACK | SELECT_CPL_EQ_0);
	else
		native_wrmsrq(MSR_LBR_SELECT, SELECT_CALL_STACK | SELECT_CPL_NEQ_0);
}

bool lbr_cs_hw_start(enum lbr_cs_privilege privilege)
{
	u64 old = __rdmsr(MSR_IA32_DEBUGCTLMSR);
	/* If a PMI freezes the ring next to a call or return, TOS can end up off by one. */
	u64 new = old & ~DEBUGCTLMSR_FREEZE_LBRS_ON_PMI;

	if (lbr_cs_format.arch) {
		if (lbr_cs_hw_is_recording())
			return false;
		native_wrmsrq(MSR_ARCH_LBR_CTL, lbr_cs_arch_control(privilege));
	} else {
		if (old & DEBUGCTLMSR_LBR)
			return false;
		new |= DEBUGCTLMSR_LBR;
	}
	if (new != old)
		native_wrmsrq(MSR_IA32_DEBUGCTLMSR, new);
	return true;
}

void lbr_cs_hw_stop(void)
{
	if (lbr_cs_format.arch)
		native_wrmsrq(MSR_ARCH_LBR_CTL, 0);
	else
		native_wrmsrq(MSR_IA32_DEBUGCTLMSR,
			      __rdmsr(MSR_IA32_DEBUGCTLMSR) & ~DEBUGCTLMSR_LBR);
}

void lbr_cs_hw_wipe(void)
{
	u32 i;

	if (lbr_cs_format.arch) {
		native_wrmsrq(MSR_ARCH_LBR_DEPTH, lbr_cs_format.depth);
		return;
	}
	for (i = 0; i < lbr_cs_format.depth; i++) {
		native_wrmsrq(MSR_LBR_NHM_FROM + i, 0);
		native_wrmsrq(MSR_LBR_NHM_TO + i, 0);
		if (lbr_cs_format.has_info)
			native_wrmsrq(MSR_LBR_INFO_0 + i, 0);
	}
	native_wrmsrq(MSR_LBR_SELECT, 0);
}
