// SPDX-License-Identifier: GPL-2.0
/* Precise events, with Skylake's records (format 3). */
#include "qemu/osdep.h"
#include "pmu.h"

#define MSR_PEBS_ENABLE		0x3f1
#define MSR_DS_AREA		0x600

#define PEBS_COUNTERS		4
#define PEBS_ENABLE_VALID	0xf0000000fULL
#define INTERRUPT_DELAY		7	/* instructions between a record and its interrupt */

struct debug_store {
	uint64_t bts[4];
	uint64_t base, index, maximum, threshold;
	uint64_t reload[PEBS_COUNTERS];
};

struct record {
	uint64_t flags, next_ip, regs[16], status, load[3], event_ip, tsx, tsc;
};

static void fill(struct record *record, struct lab_pmu *pmu, unsigned int n)
{
	static const int order[8] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP };
	CPUX86State *env = pmu->env;

	*record = (struct record) {
		.flags = cpu_compute_eflags(env),
		.next_ip = env->eip,
		.status = BIT(n),
		.event_ip = pmu->pebs.event_ip,
		.tsc = cpu_get_tsc(env) + env->tsc_offset,
	};
	for (int i = 0; i < ARRAY_SIZE(record->regs); i++)
		record->regs[i] = env->regs[i < ARRAY_SIZE(order) ? order[i] : i];
}

static void write_record(struct lab_pmu *pmu, unsigned int n)
{
	CPUState *cpu = env_cpu(pmu->env);
	struct lab_pebs *pebs = &pmu->pebs;
	struct debug_store store;
	struct record record;

	if (cpu_memory_rw_debug(cpu, pebs->ds_area, &store, sizeof(store), false))
		return;
	pmu->counters.value[n] = store.reload[n] & LAB_COUNTER_MASK;
	if (store.index + sizeof(record) > store.maximum)
		return;

	fill(&record, pmu, n);
	cpu_memory_rw_debug(cpu, store.index, &record, sizeof(record), true);
	store.index += sizeof(record);
	cpu_memory_rw_debug(cpu, pebs->ds_area + offsetof(struct debug_store, index),
			    &store.index, sizeof(store.index), true);
	if (store.index >= store.threshold)
		pebs->interrupt_at = MIN(pebs->interrupt_at, pmu->counted + INTERRUPT_DELAY);
}

/* An overflow arms a counter, and the next instruction that it counts is recorded. */
void lab_pebs_catch_up(struct lab_pmu *pmu)
{
	struct lab_pebs *pebs = &pmu->pebs;

	pebs->armed &= pebs->enable;
	for (int n = 0; pebs->armed && n < PEBS_COUNTERS; n++) {
		if ((pebs->armed & BIT(n)) && pmu->counters.value[n]) {
			pebs->armed &= ~BIT(n);
			write_record(pmu, n);
		}
	}
	pebs->event_ip = pmu->env->eip;

	if (pmu->counted >= pebs->interrupt_at) {
		pebs->interrupt_at = LAB_NEVER;
		lab_raise_pmi(pmu, STATUS_PEBS);
	}
}

enum lab_access lab_pebs_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	enum lab_access access;

	if (!lab_config.pebs)
		return LAB_NOT_OURS;

	switch (msr) {
	case MSR_PEBS_ENABLE:
		access = lab_control(pmu, &pmu->pebs.enable, PEBS_ENABLE_VALID, value, write);
		/* The upper bits ask for load latencies, and name no counters. */
		pmu->pebs.enable &= BIT(PEBS_COUNTERS) - 1;
		return access;
	case MSR_DS_AREA:
		return lab_register(&pmu->pebs.ds_area, UINT64_MAX, value, write);
	default:
		return LAB_NOT_OURS;
	}
}
