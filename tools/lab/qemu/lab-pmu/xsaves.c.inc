// SPDX-License-Identifier: GPL-2.0
/*
 * XSAVES and XRSTORS. This is part of tcg/fpu_helper.c. The lab's CPUs have no
 * user state beyond AVX, so the compacted layout is the standard one, and the
 * ring follows it.
 */
#include "pmu.h"

#define LAB_COMPACTED		BIT_ULL(63)
#define LAB_XSTATE_BV		offsetof(X86XSaveArea, header.xstate_bv)
#define LAB_XCOMP_BV		offsetof(X86XSaveArea, header.xcomp_bv)

static uint64_t lab_requested_state(CPUX86State *env, target_ulong area, uintptr_t host_pc)
{
	if (!lab_config.xsaves)
		raise_exception_ra(env, EXCP06_ILLOP, host_pc);
	do_xsave_chk(env, area, host_pc);
	return deposit64(env->regs[R_EAX], 32, 32, env->regs[R_EDX]) &
	       (env->xcr0 | env->lab.pmu->xss);
}

static target_ulong lab_ring_address(target_ulong area, uint64_t components)
{
	return area + xsave_area_size(components & XSTATE_YMM_MASK, false);
}

static void lab_copy_ring(CPUX86State *env, target_ulong address, XSavesArchLBR *image,
			  MMUAccessType direction, uintptr_t host_pc)
{
	uint64_t *words = (uint64_t *)image;
	X86Access access;

	access_prepare(&access, env, address, sizeof(*image), direction, host_pc);
	for (int i = 0; i < sizeof(*image) / sizeof(*words); i++, address += sizeof(*words)) {
		if (direction == MMU_DATA_STORE)
			access_stq(&access, address, words[i]);
		else
			words[i] = access_ldq(&access, address);
	}
}

static void lab_save_ring(struct lab_pmu *pmu, target_ulong address, uintptr_t host_pc)
{
	XSavesArchLBR image = { .lbr_ctl = pmu->lbr.filter, .lbr_depth = pmu->lbr.depth };

	for (int i = 0; i < pmu->lbr.depth; i++)
		memcpy(&image.lbr_records[i], lab_lbr_newest(&pmu->lbr, i), sizeof(LBREntry));
	lab_copy_ring(pmu->env, address, &image, MMU_DATA_STORE, host_pc);

	pmu->xsaves_accesses.reads++;
	if (lab_config.xsaves_clears_enable) {
		lab_catch_up(pmu);
		lab_lbr_disable(pmu);
		lab_plan(pmu);
	}
}

static void lab_restore_ring(struct lab_pmu *pmu, XSavesArchLBR *image, uintptr_t host_pc)
{
	bool same_depth = image->lbr_depth == pmu->lbr.depth;

	if ((!same_depth && lab_config.xrstors_faults_on_depth) ||
	    lab_lbr_msr(pmu, MSR_ARCH_LBR_CTL, &image->lbr_ctl, true) == LAB_FAULT)
		raise_exception_ra(pmu->env, EXCP0D_GPF, host_pc);

	lab_lbr_clear(&pmu->lbr);
	for (int i = 0; same_depth && i < pmu->lbr.depth; i++)
		memcpy(lab_lbr_newest(&pmu->lbr, i), &image->lbr_records[i], sizeof(LBREntry));
	pmu->xsaves_accesses.writes++;
}

void helper_lab_xsaves(CPUX86State *env, target_ulong area)
{
	uintptr_t host_pc = GETPC();
	uint64_t requested = lab_requested_state(env, area, host_pc);

	do_xsave(env, area, requested, requested, requested, host_pc);
	cpu_stq_data_ra(env, area + LAB_XSTATE_BV, requested, host_pc);
	cpu_stq_data_ra(env, area + LAB_XCOMP_BV, requested | LAB_COMPACTED, host_pc);
	if (requested & XSTATE_ARCH_LBR_MASK)
		lab_save_ring(env->lab.pmu, lab_ring_address(area, requested), host_pc);
}

void helper_lab_xrstors(CPUX86State *env, target_ulong area)
{
	struct lab_pmu *pmu = env->lab.pmu;
	uintptr_t host_pc = GETPC();
	uint64_t requested = lab_requested_state(env, area, host_pc);
	uint64_t saved = cpu_ldq_data_ra(env, area + LAB_XSTATE_BV, host_pc);
	uint64_t layout = cpu_ldq_data_ra(env, area + LAB_XCOMP_BV, host_pc) ^ LAB_COMPACTED;
	XSavesArchLBR image = { .lbr_depth = pmu->lbr.depth };
	X86Access access;

	if ((layout & ~(env->xcr0 | pmu->xss)) || (saved & ~layout))
		raise_exception_ra(env, EXCP0D_GPF, host_pc);

	access_prepare(&access, env, area, lab_ring_address(0, layout), MMU_DATA_LOAD, host_pc);
	if (requested & XSTATE_ARCH_LBR_MASK) {
		if (saved & XSTATE_ARCH_LBR_MASK)
			lab_copy_ring(env, lab_ring_address(area, layout), &image, MMU_DATA_LOAD,
				      host_pc);
		lab_restore_ring(pmu, &image, host_pc);
	}
	do_xrstor(&access, area, requested & env->xcr0, saved);
}
