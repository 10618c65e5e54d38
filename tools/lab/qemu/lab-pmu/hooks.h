/* SPDX-License-Identifier: GPL-2.0 */
/* What connect.patch calls. cpu.h includes this, so a change rebuilds much. */
#ifndef LAB_PMU_HOOKS_H
#define LAB_PMU_HOOKS_H

/**
 * struct lab_state - the part of the model that translated code reads
 * @budget: instructions that may run before the model must look again
 * @branches: a bit for each enum lab_branch that needs a helper call
 * @pmu: everything else
 */
struct lab_state {
	int64_t budget;
	uint32_t branches;
	struct lab_pmu *pmu;
};

void lab_reset(CPUArchState *env);
void lab_cpuid(CPUArchState *env, uint32_t leaf, uint32_t subleaf,
	       uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* These two return false for a register that is QEMU's own. */
bool lab_rdmsr(CPUArchState *env, uintptr_t host_pc);
bool lab_wrmsr(CPUArchState *env, uint64_t value, uintptr_t host_pc);
void lab_rdpmc(CPUArchState *env, uintptr_t host_pc);

/* A block left before its first instruction. Was the budget too small for it? */
bool lab_block_refused(CPUState *cpu, const TranslationBlock *block);

void lab_interrupt_begin(CPUArchState *env, int vector, bool software);
void lab_interrupt_end(CPUArchState *env);

void lab_monitor(CPUArchState *env, uint64_t address, uintptr_t host_pc);
G_NORETURN void lab_mwait(CPUArchState *env, int length, uintptr_t host_pc);
bool lab_mwait_is_over(CPUArchState *env);
void lab_resume(CPUArchState *env);

#endif
