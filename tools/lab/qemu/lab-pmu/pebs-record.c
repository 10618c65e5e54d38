// SPDX-License-Identifier: GPL-2.0
/* What a PEBS record holds: Skylake's fixed layout, or the groups of an adaptive one. */
#include "qemu/osdep.h"
#include "pmu.h"

#define GROUP_MEMORY		BIT(0)
#define GROUP_REGISTERS		BIT(1)
#define GROUP_XMM		BIT(2)
#define GROUP_LBR		BIT(3)
#define LBR_COUNT_SHIFT		24
#define RECORD_SIZE_SHIFT	48
#define NR_REGISTERS		16

static void add(struct lab_pebs_record *record, uint64_t word)
{
	record->words[record->length++] = word;
}

/* No load has an address or a latency, and there are no transactions. */
static void add_zeroes(struct lab_pebs_record *record, unsigned int count)
{
	while (count--)
		add(record, 0);
}

static void add_time(struct lab_pebs_record *record, CPUX86State *env)
{
	add(record, cpu_get_tsc(env) + env->tsc_offset);
}

static void fill_fixed(struct lab_pebs_record *record, struct lab_pmu *pmu, unsigned int n)
{
	static const int order[8] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP };
	CPUX86State *env = pmu->env;

	add(record, cpu_compute_eflags(env));
	add(record, env->eip);
	for (int i = 0; i < NR_REGISTERS; i++)
		add(record, env->regs[i < ARRAY_SIZE(order) ? order[i] : i]);
	add(record, BIT_ULL(n));
	add_zeroes(record, 3);
	add(record, pmu->pebs.event_ip);
	add_zeroes(record, 1);
	add_time(record, env);
}

/* The newest entry comes first, also from a legacy ring. */
static void add_ring(struct lab_pebs_record *record, struct lab_lbr *lbr, unsigned int count)
{
	for (unsigned int age = 0; age < count; age++) {
		struct lab_entry entry = { };

		if (age < lbr->depth)
			entry = *lab_lbr_newest(lbr, age);
		add(record, entry.from);
		add(record, entry.to);
		add(record, entry.info);
	}
}

static void fill_adaptive(struct lab_pebs_record *record, struct lab_pmu *pmu, unsigned int n)
{
	uint64_t groups = lab_counter_is_adaptive(&pmu->counters, n) ? pmu->pebs.data_cfg : 0;
	CPUX86State *env = pmu->env;

	add(record, groups);
	add(record, pmu->pebs.event_ip);
	add(record, BIT_ULL(n));
	add_time(record, env);

	if (groups & GROUP_MEMORY)
		add_zeroes(record, 4);
	if (groups & GROUP_REGISTERS) {
		add(record, cpu_compute_eflags(env));
		add(record, env->eip);
		for (int i = 0; i < NR_REGISTERS; i++)
			add(record, env->regs[i]);
	}
	for (int i = 0; (groups & GROUP_XMM) && i < NR_REGISTERS; i++) {
		add(record, env->xmm_regs[i].ZMM_Q(0));
		add(record, env->xmm_regs[i].ZMM_Q(1));
	}
	if (groups & GROUP_LBR)
		add_ring(record, &pmu->lbr, extract64(groups, LBR_COUNT_SHIFT, 8) + 1);

	record->words[0] |= (uint64_t)record->length * sizeof(uint64_t) << RECORD_SIZE_SHIFT;
}

/* Counter @n's instruction has just run: the registers and the ring are as it left them. */
void lab_pebs_fill(struct lab_pebs_record *record, struct lab_pmu *pmu, unsigned int n)
{
	record->length = 0;
	if (lab_pebs_is_adaptive())
		fill_adaptive(record, pmu, n);
	else
		fill_fixed(record, pmu, n);
}
