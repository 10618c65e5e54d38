// SPDX-License-Identifier: GPL-2.0
/* RDMSR and WRMSR: count each access, and hand it to the part that owns the register. */
#include "qemu/osdep.h"
#include "pmu.h"
#include "tcg/helper-tcg.h"

#define XSAVES_PSEUDO_MSR	UINT32_MAX

#define CAPABILITY_PEBS_TRAP	BIT(6)
#define CAPABILITY_PEBS_REGS	BIT(7)
#define CAPABILITY_PEBS_SHIFT	8
#define CAPABILITY_FULL_WIDTH	BIT(13)
#define CAPABILITY_ADAPTIVE	BIT(14)
#define MISC_ENABLE_PMU		BIT(7)
#define MISC_ENABLE_NO_BTS	BIT(11)

/* A plain register, of which only the bits in @valid exist. */
enum lab_access lab_register(uint64_t *reg, uint64_t valid, uint64_t *value, bool write)
{
	if (write && (*value & ~valid) && !lab_config.reserved_is_ignored)
		return LAB_FAULT;
	if (write)
		*reg = *value & valid;
	*value = *reg;
	return LAB_DONE;
}

/* The same, for one that decides what is counted or recorded. */
enum lab_access lab_control(struct lab_pmu *pmu, uint64_t *reg, uint64_t valid, uint64_t *value,
			    bool write)
{
	enum lab_access access;

	if (!write)
		return lab_register(reg, valid, value, write);
	lab_catch_up(pmu);
	access = lab_register(reg, valid, value, write);
	lab_plan(pmu);
	return access;
}

static uint64_t pebs_capabilities(void)
{
	if (!lab_config.pebs_format)
		return 0;
	return CAPABILITY_PEBS_TRAP | CAPABILITY_PEBS_REGS |
	       lab_config.pebs_format << CAPABILITY_PEBS_SHIFT |
	       (lab_pebs_is_adaptive() ? CAPABILITY_ADAPTIVE : 0);
}

static enum lab_access feature_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	switch (msr) {
	case MSR_IA32_PERF_CAPABILITIES:
		*value = lab_config.lbr_format | CAPABILITY_FULL_WIDTH | pebs_capabilities();
		return write || !lab_version() ? LAB_FAULT : LAB_DONE;
	case MSR_IA32_MISC_ENABLE:
		pmu->env->msr_ia32_misc_enable |= MISC_ENABLE_NO_BTS |
						  (lab_version() ? MISC_ENABLE_PMU : 0);
		return LAB_NOT_OURS;
	case MSR_IA32_XSS:
		if (!lab_config.xsaves)
			return LAB_FAULT;
		return lab_register(&pmu->xss, XSTATE_ARCH_LBR_MASK, value, write);
	default:
		return LAB_NOT_OURS;
	}
}

static bool access_msr(CPUX86State *env, uint64_t *value, bool write, uintptr_t host_pc)
{
	struct lab_pmu *pmu = env->lab.pmu;
	uint32_t msr = env->regs[R_ECX];
	enum lab_access access;

	if (msr < LAB_COUNTED_MSRS) {
		pmu->msr_accesses[msr].reads += !write;
		pmu->msr_accesses[msr].writes += write;
	}

	access = lab_lbr_msr(pmu, msr, value, write) ?:
		 lab_counters_msr(pmu, msr, value, write) ?:
		 lab_pebs_msr(pmu, msr, value, write) ?:
		 feature_msr(pmu, msr, value, write);
	if (access == LAB_FAULT)
		raise_exception_ra(env, EXCP0D_GPF, host_pc);
	return access == LAB_DONE;
}

bool lab_rdmsr(CPUX86State *env, uintptr_t host_pc)
{
	uint64_t value = 0;

	if (!access_msr(env, &value, false, host_pc))
		return false;
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
	return true;
}

bool lab_wrmsr(CPUX86State *env, uint64_t value, uintptr_t host_pc)
{
	return access_msr(env, &value, true, host_pc);
}

struct lab_accesses lab_count_accesses(const struct lab_pmu *pmu, uint32_t first, uint32_t last)
{
	struct lab_accesses sum = { };

	if (last == XSAVES_PSEUDO_MSR)
		sum = pmu->xsaves_accesses;
	for (uint32_t msr = first; msr <= last && msr < LAB_COUNTED_MSRS; msr++) {
		sum.reads += pmu->msr_accesses[msr].reads;
		sum.writes += pmu->msr_accesses[msr].writes;
	}
	return sum;
}
