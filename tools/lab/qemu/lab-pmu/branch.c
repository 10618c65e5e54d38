// SPDX-License-Identifier: GPL-2.0
/* Where branches and interrupts enter the model. */
#include "qemu/osdep.h"
#include "shadow.h"
#include "exec/helper-proto.h"

void helper_lab_near_branch(CPUX86State *env, uint32_t kind, target_ulong from, target_ulong to)
{
	lab_lbr_branch(env->lab.pmu, kind, from, to);
	if (lab_config.truth && env->lab.pmu->user)
		shadow_branch(env, kind, from, to);
}

/* Only a far branch changes the ring, and with it what counts and records. */
static void far_branch(struct lab_pmu *pmu, uint64_t from, uint64_t from_sp)
{
	bool from_user = pmu->user;

	lab_catch_up(pmu);
	pmu->user = pmu->env->hflags & HF_CPL_MASK;
	lab_plan(pmu);
	lab_lbr_far_branch(pmu, from, from_user);
	lab_wake_monitors();
	if (pmu->nmis.running && pmu->user) {
		pmu->nmis.running = false;
		pmu->nmis.instructions += lab_now(pmu) - pmu->nmis.began;
		pmu->nmis.count++;
	}

	if (lab_config.truth && from_user && !pmu->user)
		shadow_enter_kernel(pmu->env, from, from_sp);
	if (lab_config.truth && !from_user && pmu->user)
		shadow_leave_kernel(pmu->env);
	/* A program may load a whole context by IRET. */
	if (lab_config.truth && from_user && pmu->user)
		shadow_branch(pmu->env, LAB_INDIRECT_JUMP, from, pmu->env->eip);
}

void helper_lab_far_branch(CPUX86State *env, target_ulong from)
{
	far_branch(env->lab.pmu, from, env->regs[R_ESP]);
}

void lab_interrupt_begin(CPUX86State *env, int vector, bool software)
{
	struct lab_pmu *pmu = env->lab.pmu;

	lab_catch_up(pmu);
	pmu->interrupted_ip = env->eip;
	pmu->interrupted_sp = env->regs[R_ESP];
	if (vector == EXCP01_DB && !software &&
	    !(lab_config.step_keeps_enable && (env->dr[6] & DR6_BS)))
		lab_lbr_disable(pmu);
	if (vector == EXCP02_NMI && pmu->user) {
		pmu->nmis.running = true;
		pmu->nmis.began = lab_now(pmu);
	}
	if (vector == EXCP02_NMI && lab_config.truth && pmu->user)
		truth_write_sample(pmu);
}

void lab_interrupt_end(CPUX86State *env)
{
	struct lab_pmu *pmu = env->lab.pmu;

	far_branch(pmu, pmu->interrupted_ip, pmu->interrupted_sp);
}
