// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and clearing this CPU's LBR. Callers have IRQs off. */
#include <linux/cache.h>

#include "compat.h"
#include "lbr/registers.h"

/* Near calls and returns, as a stack. In LBR_SELECT a 1 suppresses. */
#define SELECT_CALL_STACK	0x3c4
#define SELECT_NOT_KERNEL	BIT(0)
#define SELECT_NOT_USER		BIT(1)

struct lbr_cs_format lbr_cs_format __ro_after_init;

/* Hypervisors hide registers that CPUID promises. Any context. */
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
		return __rdmsr(MSR_ARCH_LBR_CTL) & ARCH_LBR_CTL_LBREN;
	return __rdmsr(MSR_IA32_DEBUGCTLMSR) & DEBUGCTLMSR_LBR;
}

/* On Architectural LBR the filter comes with the start, and this clears the ring. */
void lbr_cs_hw_set_filter(enum lbr_cs_privilege privilege)
{
	if (lbr_cs_format.arch)
		native_wrmsrq(MSR_ARCH_LBR_DEPTH, lbr_cs_format.depth);
	else if (privilege == LBR_CS_USER_CALLS)
		native_wrmsrq(MSR_LBR_SELECT, SELECT_CALL_STACK | SELECT_NOT_KERNEL);
	else
		native_wrmsrq(MSR_LBR_SELECT, SELECT_CALL_STACK | SELECT_NOT_USER);
}

bool lbr_cs_hw_start(enum lbr_cs_privilege privilege)
{
	u64 old = __rdmsr(MSR_IA32_DEBUGCTLMSR);
	/* A freeze near a call or return can misplace the top. */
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
