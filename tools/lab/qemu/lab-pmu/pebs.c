// SPDX-License-Identifier: GPL-2.0
/* Precise events: when a record is written, where to, and when its interrupt comes. */
#include "qemu/osdep.h"
#include "pmu.h"

#define MSR_PEBS_ENABLE		0x3f1
#define MSR_PEBS_DATA_CFG	0x3f2
#define MSR_DS_AREA		0x600

#define SKYLAKE_COUNTERS	0xfULL
#define SKYLAKE_LATENCY_BITS	(SKYLAKE_COUNTERS << 32)
#define DATA_CFG_VALID		0x1f00000f	/* the groups, and up to 32 entries of the ring */

struct debug_store {
	uint64_t bts[4];
	uint64_t base, index, maximum, threshold;
	uint64_t reload[LAB_MAX_GENERAL + LAB_MAX_FIXED];
};

static void write_record(struct lab_pmu *pmu, unsigned int n)
{
	CPUState *cpu = env_cpu(pmu->env);
	struct lab_pebs *pebs = &pmu->pebs;
	unsigned int slot = n < LAB_FIRST_FIXED ? n : LAB_MAX_GENERAL + n - LAB_FIRST_FIXED;
	struct lab_pebs_record record;
	struct debug_store store;
	size_t size;

	if (cpu_memory_rw_debug(cpu, pebs->ds_area, &store, sizeof(store), false))
		return;
	pmu->counters.value[n] = store.reload[slot] & LAB_COUNTER_MASK;
	lab_pebs_fill(&record, pmu, n);
	size = record.length * sizeof(*record.words);
	if (store.index + size > store.maximum)
		return;

	cpu_memory_rw_debug(cpu, store.index, record.words, size, true);
	store.index += size;
	cpu_memory_rw_debug(cpu, pebs->ds_area + offsetof(struct debug_store, index),
			    &store.index, sizeof(store.index), true);
	if (store.index >= store.threshold)
		pebs->interrupt_at = MIN(pebs->interrupt_at, pmu->counted + lab_config.pebs_delay);
}

/* An overflow arms a counter, and the next instruction that it counts is recorded. */
void lab_pebs_catch_up(struct lab_pmu *pmu)
{
	struct lab_pebs *pebs = &pmu->pebs;

	pebs->armed &= pebs->enable;
	for_each_counter(pebs->armed) {
		if (pmu->counters.value[n]) {
			pebs->armed &= ~BIT_ULL(n);
			write_record(pmu, n);
		}
	}
	pebs->event_ip = pmu->env->eip;

	if (pmu->counted >= pebs->interrupt_at) {
		pebs->interrupt_at = LAB_NEVER;
		lab_raise_pmi(pmu, STATUS_PEBS);
	}
}

static enum lab_access enable(struct lab_pmu *pmu, uint64_t *value, bool write)
{
	uint64_t *reg = &pmu->pebs.enable;
	enum lab_access access;

	if (lab_pebs_is_adaptive())
		return lab_control(pmu, reg, lab_counters_present(pmu), value, write);

	access = lab_control(pmu, reg, SKYLAKE_COUNTERS | SKYLAKE_LATENCY_BITS, value, write);
	*reg &= SKYLAKE_COUNTERS;
	return access;
}

enum lab_access lab_pebs_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	if (!lab_config.pebs_format)
		return LAB_NOT_OURS;

	switch (msr) {
	case MSR_PEBS_ENABLE:
		return enable(pmu, value, write);
	case MSR_PEBS_DATA_CFG:
		if (!lab_pebs_is_adaptive())
			return LAB_FAULT;
		return lab_register(&pmu->pebs.data_cfg, DATA_CFG_VALID, value, write);
	case MSR_DS_AREA:
		return lab_register(&pmu->pebs.ds_area, UINT64_MAX, value, write);
	default:
		return LAB_NOT_OURS;
	}
}
