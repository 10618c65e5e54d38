// SPDX-License-Identifier: GPL-2.0
/* Reset, INIT and suspend, and the C-states that MWAIT enters. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "pmu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "tcg/helper-tcg.h"

#define MWAIT_INTERRUPT_BREAK	BIT(0)

/* QEMU resets a CPU at power-on, at INIT and on waking from suspend. */
void lab_reset(CPUX86State *env)
{
	struct lab_pmu *pmu = env->lab.pmu;

	if (!pmu) {
		lab_config_load();
		pmu = g_new0(struct lab_pmu, 1);
		pmu->env = env;
		pmu->lbr.depth = lab_config.lbr_depth;
		env->lab.pmu = pmu;
	}
	if (!lab_config.reset_keeps_entries) {
		pmu->lbr = (struct lab_lbr) { .depth = lab_config.lbr_depth };
		pmu->debugctl = 0;
	}
	lab_lbr_disable(pmu);
	pmu->user = false;
	pmu->xss = 0;
	pmu->counters = (struct lab_counters) { };
	pmu->pebs = (struct lab_pebs) { .interrupt_at = LAB_NEVER };
	pmu->tripwire = (struct lab_tripwire) { .interrupt_at = LAB_NEVER };
	pmu->counted = lab_now(pmu);
	qatomic_set(&pmu->monitor.waiting, false);
	lab_plan(pmu);
}

void lab_monitor(CPUX86State *env, uint64_t address, uintptr_t host_pc)
{
	struct lab_monitor *monitor = &env->lab.pmu->monitor;
	const void *line = probe_read(env, ROUND_DOWN(address, LAB_LINE_SIZE), LAB_LINE_SIZE,
				      cpu_mmu_index(env_cpu(env), false), host_pc);

	/* Memory that is not RAM is never seen to change. */
	monitor->line = line ?: monitor->copy;
	memmove(monitor->copy, monitor->line, LAB_LINE_SIZE);
}

static bool line_was_written(const struct lab_monitor *monitor)
{
	return qatomic_load_acquire(&monitor->waiting) &&
	       (!monitor->line || memcmp(monitor->line, monitor->copy, LAB_LINE_SIZE));
}

/*
 * QEMU cannot watch a line for free, so whoever might have written one looks
 * soon after: at its next far branch, PAUSE or MWAIT.
 */
void lab_wake_monitors(void)
{
	CPUState *cpu;

	if (!lab_config.mwait)
		return;

	/* Order this CPU's stores before its look at the sleepers; pairs with lab_mwait(). */
	smp_mb();
	CPU_FOREACH(cpu) {
		if (line_was_written(&cpu_env(cpu)->lab.pmu->monitor)) {
			BQL_LOCK_GUARD();
			qemu_cpu_kick(cpu);
		}
	}
}

void lab_mwait(CPUX86State *env, int length, uintptr_t host_pc)
{
	struct lab_pmu *pmu = env->lab.pmu;
	uint32_t extensions = env->regs[R_ECX], hint = env->regs[R_EAX] & 0xff;

	if (extensions & ~MWAIT_INTERRUPT_BREAK)
		raise_exception_ra(env, EXCP0D_GPF, host_pc);

	lab_catch_up(pmu);
	if (hint >= lab_config.first_deep_hint && !lab_config.sleep_keeps_entries) {
		lab_lbr_clear(&pmu->lbr);
		if (lab_config.sleep_clears_filter)
			pmu->lbr.filter &= lab_config.arch_lbr ? LBR_CTL_ENABLE : 0;
	}
	lab_plan(pmu);

	pmu->monitor.masked_interrupts_wake = extensions;
	/* A full barrier, so that this CPU or the writer sees the other's store. */
	qatomic_set_mb(&pmu->monitor.waiting, true);
	lab_wake_monitors();
	env->eip += length;
	helper_hlt(env);
}

/* Any thread. */
bool lab_mwait_is_over(CPUX86State *env)
{
	const struct lab_monitor *monitor = env->lab.pmu ? &env->lab.pmu->monitor : NULL;

	if (!monitor || !qatomic_read(&monitor->waiting))
		return false;
	return line_was_written(monitor) || (monitor->masked_interrupts_wake &&
		(env_cpu(env)->interrupt_request & CPU_INTERRUPT_HARD));
}

/* The CPU runs again, after a sleep or a PAUSE. */
void lab_resume(CPUX86State *env)
{
	qatomic_set(&env->lab.pmu->monitor.waiting, false);
	lab_wake_monitors();
}
