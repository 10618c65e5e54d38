// SPDX-License-Identifier: GPL-2.0
/*
 * Time, which is counted in instructions. Each translated block takes its length
 * from a budget that ends at the model's next event. A block that is too long is
 * replaced by a shorter one, so an event can fall on any instruction.
 */
#include "qemu/osdep.h"
#include "shadow.h"
#include "exec/translation-block.h"

void lab_catch_up(struct lab_pmu *pmu)
{
	int64_t now = lab_now(pmu);

	/* Time steps back when a fault refunds instructions that were counted. */
	if (now > pmu->counted) {
		lab_counters_advance(pmu, now - pmu->counted);
		pmu->counted = now;
	}
	lab_pebs_catch_up(pmu);
	lab_tripwire_catch_up(pmu);
}

void lab_plan(struct lab_pmu *pmu)
{
	int64_t now = lab_now(pmu);
	int64_t overflow = pmu->counted + lab_counters_plan(pmu);

	pmu->deadline = MIN(overflow, MIN(pmu->pebs.interrupt_at, pmu->tripwire.interrupt_at));
	pmu->env->lab.budget = pmu->deadline - now;
	pmu->env->lab.branches = lab_lbr_plan(pmu);
	if (lab_config.truth && pmu->user)
		pmu->env->lab.branches |= SHADOW_BRANCHES;
}

bool lab_block_refused(CPUState *cpu, const TranslationBlock *block)
{
	struct lab_state *lab = &cpu_env(cpu)->lab;

	if (lab->budget >= block->icount)
		return false;

	if (lab->budget > 0) {
		cpu->cflags_next_tb = (tb_cflags(block) & ~(CF_COUNT_MASK | CF_INVALID)) |
				      lab->budget;
	} else {
		lab_catch_up(lab->pmu);
		lab_plan(lab->pmu);
	}
	return true;
}
