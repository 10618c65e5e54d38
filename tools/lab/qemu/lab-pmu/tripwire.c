// SPDX-License-Identifier: GPL-2.0
/* A PMI at a chosen distance behind a chosen address, for testing races with NMIs. */
#include "qemu/osdep.h"
#include "pmu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "exec/tb-flush.h"

uint64_t lab_tripwire_address;

/* Address 0 disarms. Returns how many PMIs this CPU's tripwire has raised. */
uint32_t lab_tripwire_arm(struct lab_pmu *pmu, uint64_t address, uint32_t delay, uint32_t passes)
{
	pmu->tripwire = (struct lab_tripwire) {
		.armed = address,
		.passes = passes,
		.delay = delay,
		.fired = pmu->tripwire.fired,
		.interrupt_at = LAB_NEVER,
	};
	if (address && qatomic_xchg(&lab_tripwire_address, address) != address)
		tb_flush(env_cpu(pmu->env));
	return pmu->tripwire.fired;
}

void helper_lab_tripwire(CPUX86State *env)
{
	struct lab_pmu *pmu = env->lab.pmu;
	struct lab_tripwire *tripwire = &pmu->tripwire;

	if (!tripwire->armed || (env->hflags2 & HF2_NMI_MASK) || tripwire->passes--)
		return;

	/* The rest of this block is paid for already. Refund it, and start over from here. */
	cpu_restore_state(env_cpu(env), GETPC());
	tripwire->armed = false;
	tripwire->interrupt_at = lab_now(pmu) + tripwire->delay;
	lab_catch_up(pmu);
	lab_plan(pmu);
	cpu_loop_exit_noexc(env_cpu(env));
}

/* Every sampling counter skips ahead to its overflow, so that the NMI has a cause. */
void lab_tripwire_catch_up(struct lab_pmu *pmu)
{
	uint64_t sampling;

	if (lab_now(pmu) < pmu->tripwire.interrupt_at)
		return;
	pmu->tripwire.interrupt_at = LAB_NEVER;
	sampling = lab_counters_interrupting(pmu) & ~pmu->pebs.enable;
	for_each_counter(sampling)
		pmu->counters.value[n] = 0;
	if (sampling) {
		pmu->tripwire.fired++;
		lab_raise_pmi(pmu, sampling);
	}
}
