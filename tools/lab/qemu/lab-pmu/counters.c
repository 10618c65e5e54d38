// SPDX-License-Identifier: GPL-2.0
/* The general and fixed counters, and their interrupt. A cycle is one instruction. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "pmu.h"
#include "hw/i386/apic_internal.h"
#include "tcg/helper-tcg.h"

#define MSR_COUNTER		0xc1
#define MSR_SELECT		0x186
#define MSR_FIXED_COUNTER	0x309
#define MSR_FIXED_CTRL		0x38d
#define MSR_GLOBAL_STATUS	0x38e
#define MSR_GLOBAL_CTRL		0x38f
#define MSR_STATUS_RESET	0x390
#define MSR_FULL_COUNTER	0x4c1
#define MSR_AMD_SELECT		0xc0010200	/* each is followed by its counter */

#define EVENT_CYCLES		0x3c
#define EVENT_CYCLES_AMD	0x76
#define EVENT_INSTRUCTIONS	0xc0
#define SELECT_USER		BIT(16)
#define SELECT_KERNEL		BIT(17)
#define SELECT_INTERRUPT	BIT(20)
#define SELECT_ENABLE		BIT(22)
#define SELECT_ADAPTIVE		BIT_ULL(34)
#define SELECT_VALID_AMD	0x30fffffffffULL
#define FIXED_KERNEL		BIT(0)
#define FIXED_USER		BIT(1)
#define FIXED_INTERRUPT		BIT(3)
#define FIXED_ADAPTIVE		BIT_ULL(32)
#define FIXED_ALL_ADAPTIVE	(0x1111 * FIXED_ADAPTIVE)
#define GLOBAL_METRICS		BIT_ULL(48)
#define RDPMC_FIXED		BIT(30)

uint64_t lab_counters_present(const struct lab_pmu *pmu)
{
	unsigned int general = lab_config.amd_counters ?: extract32(lab_config.leaf_a_eax, 8, 8);
	unsigned int fixed = extract32(lab_config.leaf_a_edx, 0, 5);

	/* CPUID tells only of the counters that both types of core have. */
	if (lab_config.hybrid && !lab_is_atom(pmu)) {
		general += 2;
		fixed++;
	}
	return (BIT_ULL(general) - 1) | (BIT_ULL(fixed) - 1) << LAB_FIRST_FIXED;
}

/* Counter @n's settings as a general counter's, or 0 if it counts nothing. */
static uint64_t settings(const struct lab_counters *counters, unsigned int n)
{
	unsigned int cycles = lab_is_amd() ? EVENT_CYCLES_AMD : EVENT_CYCLES;
	uint64_t bits;

	if (n >= LAB_FIRST_FIXED) {
		bits = counters->fixed_ctrl >> 4 * (n - LAB_FIRST_FIXED);
		return (bits & FIXED_KERNEL ? SELECT_KERNEL : 0) |
		       (bits & FIXED_USER ? SELECT_USER : 0) |
		       (bits & FIXED_INTERRUPT ? SELECT_INTERRUPT : 0) |
		       (bits & FIXED_ADAPTIVE ? SELECT_ADAPTIVE : 0);
	}
	bits = counters->select[n];
	if ((bits & 0xff) != cycles && (bits & 0xff) != EVENT_INSTRUCTIONS)
		return 0;
	return bits & SELECT_ENABLE ? bits : 0;
}

bool lab_counter_is_adaptive(const struct lab_counters *counters, unsigned int n)
{
	return settings(counters, n) & SELECT_ADAPTIVE;
}

static uint64_t counters_with(const struct lab_pmu *pmu, uint64_t setting)
{
	uint64_t found = 0;

	for_each_counter(lab_counters_present(pmu))
		if (settings(&pmu->counters, n) & setting)
			found |= BIT_ULL(n);
	return found;
}

uint64_t lab_counters_interrupting(const struct lab_pmu *pmu)
{
	return counters_with(pmu, SELECT_INTERRUPT) &
	       counters_with(pmu, SELECT_USER | SELECT_KERNEL);
}

/* Decide which counters run, and return the instructions until one needs attention. */
int64_t lab_counters_plan(struct lab_pmu *pmu)
{
	struct lab_counters *counters = &pmu->counters;
	uint64_t enabled = lab_is_amd() ? UINT64_MAX : counters->global_ctrl;
	int64_t room = LAB_COUNTER_MASK;

	counters->running = counters->status & STATUS_PMU_FROZEN ? 0 : enabled &
			    counters_with(pmu, pmu->user ? SELECT_USER : SELECT_KERNEL);
	for_each_counter(counters->running)
		room = MIN(room, LAB_COUNTER_MASK + 1 - counters->value[n]);
	return counters->running & pmu->pebs.armed ? 1 : room;
}

void lab_counters_advance(struct lab_pmu *pmu, int64_t instructions)
{
	struct lab_counters *counters = &pmu->counters;
	uint64_t overflowed = 0;

	for_each_counter(counters->running) {
		counters->value[n] += instructions;
		if (counters->value[n] > LAB_COUNTER_MASK)
			overflowed |= BIT_ULL(n);
		counters->value[n] &= LAB_COUNTER_MASK;
	}
	pmu->pebs.armed |= overflowed & pmu->pebs.enable;
	overflowed &= ~pmu->pebs.enable;
	counters->status |= overflowed;
	if (overflowed && (overflowed & lab_counters_interrupting(pmu)))
		lab_raise_pmi(pmu, overflowed);
}

/* Of the APIC's ways to deliver it, only the NMI is modelled. */
void lab_raise_pmi(struct lab_pmu *pmu, uint64_t status)
{
	uint32_t *lvt = &APIC_COMMON(env_archcpu(pmu->env)->apic_state)->lvt[APIC_LVT_PERFORM];

	BQL_LOCK_GUARD();
	pmu->counters.status |= status;
	if (pmu->debugctl & DEBUGCTL_FREEZE_LBR)
		lab_lbr_freeze(pmu);
	if (pmu->debugctl & DEBUGCTL_FREEZE_PMU) {
		if (lab_version() >= 4)
			pmu->counters.status |= STATUS_PMU_FROZEN;
		else
			pmu->counters.global_ctrl = 0;
	}
	if (!(*lvt & APIC_LVT_MASKED) && extract32(*lvt, 8, 3) == APIC_DM_NMI) {
		*lvt |= lab_is_amd() ? 0 : APIC_LVT_MASKED;
		/* Under -icount, QEMU otherwise refuses an interrupt from within a block. */
		env_cpu(pmu->env)->neg.can_do_io = true;
		cpu_interrupt(env_cpu(pmu->env), CPU_INTERRUPT_NMI);
	}
}

static bool exists(const struct lab_pmu *pmu, uint32_t n)
{
	return n < LAB_MAX_COUNTERS && (lab_counters_present(pmu) & BIT_ULL(n));
}

static enum lab_access counter(struct lab_pmu *pmu, uint32_t n, uint64_t *value, bool write)
{
	if (!exists(pmu, n))
		return LAB_FAULT;
	lab_catch_up(pmu);
	if (write) {
		pmu->counters.value[n] = *value & LAB_COUNTER_MASK;
		pmu->pebs.armed &= ~BIT_ULL(n);
	}
	*value = pmu->counters.value[n];
	lab_plan(pmu);
	return LAB_DONE;
}

static enum lab_access reset_status(struct lab_pmu *pmu, uint64_t *value, bool write)
{
	lab_catch_up(pmu);
	if (write)
		pmu->counters.status &= ~*value;
	*value = 0;
	lab_plan(pmu);
	return LAB_DONE;
}

/* AMD's core counters before Zen 4, which have no global control or status. */
static enum lab_access amd_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	uint32_t n = (msr - MSR_AMD_SELECT) / 2;

	if (!exists(pmu, n))
		return LAB_NOT_OURS;
	if (msr % 2)
		return counter(pmu, n, value, write);
	return lab_control(pmu, &pmu->counters.select[n], SELECT_VALID_AMD, value, write);
}

static enum lab_access intel_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	uint64_t select_valid = UINT32_MAX | (lab_pebs_is_adaptive() ? SELECT_ADAPTIVE : 0);
	uint64_t fixed_valid = UINT16_MAX | (lab_pebs_is_adaptive() ? FIXED_ALL_ADAPTIVE : 0);
	struct lab_counters *counters = &pmu->counters;

	switch (msr) {
	case MSR_COUNTER ... MSR_COUNTER + LAB_MAX_GENERAL - 1:
		*value = (int32_t)*value;
		return counter(pmu, msr - MSR_COUNTER, value, write);
	case MSR_FULL_COUNTER ... MSR_FULL_COUNTER + LAB_MAX_GENERAL - 1:
		return counter(pmu, msr - MSR_FULL_COUNTER, value, write);
	case MSR_FIXED_COUNTER ... MSR_FIXED_COUNTER + LAB_MAX_FIXED - 1:
		return counter(pmu, LAB_FIRST_FIXED + msr - MSR_FIXED_COUNTER, value, write);
	case MSR_SELECT ... MSR_SELECT + LAB_MAX_GENERAL - 1:
		if (!exists(pmu, msr - MSR_SELECT))
			return LAB_FAULT;
		return lab_control(pmu, &counters->select[msr - MSR_SELECT], select_valid, value,
				   write);
	case MSR_FIXED_CTRL ... MSR_STATUS_RESET:
		break;
	default:
		return LAB_NOT_OURS;
	}

	if (!lab_version())
		return LAB_FAULT;
	switch (msr) {
	case MSR_FIXED_CTRL:
		return lab_control(pmu, &counters->fixed_ctrl, fixed_valid, value, write);
	case MSR_GLOBAL_STATUS:
		*value = counters->status;
		return write ? LAB_FAULT : LAB_DONE;
	case MSR_GLOBAL_CTRL:
		return lab_control(pmu, &counters->global_ctrl,
				   lab_counters_present(pmu) | GLOBAL_METRICS, value, write);
	default:
		return reset_status(pmu, value, write);
	}
}

enum lab_access lab_counters_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	return lab_is_amd() ? amd_msr(pmu, msr, value, write) : intel_msr(pmu, msr, value, write);
}

void lab_rdpmc(CPUX86State *env, uintptr_t host_pc)
{
	uint32_t n = env->regs[R_ECX];
	uint64_t value = 0;

	if (n & RDPMC_FIXED)
		n += LAB_FIRST_FIXED - RDPMC_FIXED;
	else if (n >= LAB_MAX_GENERAL)
		raise_exception_ra(env, EXCP0D_GPF, host_pc);
	if (counter(env->lab.pmu, n, &value, false) == LAB_FAULT)
		raise_exception_ra(env, EXCP0D_GPF, host_pc);
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}
