// SPDX-License-Identifier: GPL-2.0
/* The ring: which branches it takes, and what it stores of them. */
#include "qemu/osdep.h"
#include "pmu.h"

#define SELECT_NO_KERNEL	BIT(0)
#define SELECT_NO_USER		BIT(1)
#define SELECT_CALL_STACK	BIT(9)
#define CTL_KERNEL		BIT(1)
#define CTL_USER		BIT(2)
#define CTL_CALL_STACK		BIT(3)

#define INFO_CYCLES_VALID	BIT_ULL(60)
#define INFO_TYPE_SHIFT		56
#define TYPE_OTHER		8

/* The bit that suppresses a kind in LBR_SELECT, and the one that admits it in LBR_CTL. */
static const struct {
	uint8_t select, ctl;
} filter_bits[] = {
	[LAB_CONDITIONAL]	= { 2, 16 },
	[LAB_INDIRECT_JUMP]	= { 6, 18 },
	[LAB_DIRECT_JUMP]	= { 7, 17 },
	[LAB_INDIRECT_CALL]	= { 4, 20 },
	[LAB_DIRECT_CALL]	= { 3, 19 },
	[LAB_RETURN]		= { 5, 21 },
	[LAB_FAR]		= { 8, 22 },
	[LAB_ZERO_LENGTH_CALL]	= { 3, 19 },
};

static bool is_call_stack(const struct lab_lbr *lbr)
{
	return lbr->filter & (lab_config.arch_lbr ? CTL_CALL_STACK : SELECT_CALL_STACK);
}

static bool is_recording(const struct lab_pmu *pmu)
{
	if (lab_config.ring_is_dead || (pmu->counters.status & STATUS_LBR_FROZEN))
		return false;
	if (lab_config.arch_lbr)
		return pmu->lbr.filter & LBR_CTL_ENABLE;
	return pmu->lbr.depth && (pmu->debugctl & DEBUGCTL_LBR);
}

static bool admits_ring(const struct lab_lbr *lbr, bool user)
{
	if (lab_config.arch_lbr)
		return lbr->filter & (user ? CTL_USER : CTL_KERNEL);
	return !(lbr->filter & (user ? SELECT_NO_USER : SELECT_NO_KERNEL));
}

static bool admits_kind(const struct lab_lbr *lbr, enum lab_branch kind)
{
	if (kind == LAB_ZERO_LENGTH_CALL && is_call_stack(lbr) && !lab_config.zero_call_is_pushed)
		return false;
	if (lab_config.arch_lbr)
		return lbr->filter & BIT(filter_bits[kind].ctl);
	return !(lbr->filter & BIT(filter_bits[kind].select));
}

/* Decide which kinds of branch are recorded when they end in the current ring. */
uint32_t lab_lbr_plan(struct lab_pmu *pmu)
{
	struct lab_lbr *lbr = &pmu->lbr;

	lbr->recorded = 0;
	if (is_recording(pmu) && admits_ring(lbr, pmu->user))
		for (int kind = 0; kind < ARRAY_SIZE(filter_bits); kind++)
			lbr->recorded |= admits_kind(lbr, kind) << kind;
	return lbr->recorded;
}

struct lab_entry *lab_lbr_newest(struct lab_lbr *lbr, unsigned int age)
{
	return &lbr->entries[(lbr->tos - age) & (lbr->depth - 1)];
}

static void move_tos(struct lab_lbr *lbr, int step)
{
	lbr->tos = (lbr->tos + step) & (lbr->depth - 1);
}

/* No branch is ever mispredicted, or part of a transaction. */
static struct lab_entry encode(enum lab_branch kind, uint64_t from, uint64_t to, uint64_t cycles)
{
	uint64_t type = kind == LAB_FAR ? TYPE_OTHER :
			kind == LAB_ZERO_LENGTH_CALL ? LAB_DIRECT_CALL : kind;

	if (lab_config.arch_lbr)
		return (struct lab_entry) {
			from, to, INFO_CYCLES_VALID | type << INFO_TYPE_SHIFT | cycles
		};

	switch (lab_config.lbr_format) {
	case 4:
		return (struct lab_entry) { extract64(from, 0, 61), to };
	case 6:
		return (struct lab_entry) { extract64(from, 0, 63), deposit64(to, 48, 16, cycles) };
	default:
		return (struct lab_entry) { from, to, cycles };
	}
}

static void pop(struct lab_lbr *lbr)
{
	struct lab_entry *top = lab_lbr_newest(lbr, 0);

	if (!top->from && lab_config.empty_pop_stays)
		return;
	if (lab_config.pop_clears_only_from)
		top->from = 0;
	else
		*top = (struct lab_entry) { };
	move_tos(lbr, -1);
}

void lab_lbr_branch(struct lab_pmu *pmu, enum lab_branch kind, uint64_t from, uint64_t to)
{
	struct lab_lbr *lbr = &pmu->lbr;
	int64_t now = lab_now(pmu);

	if (!(lbr->recorded & BIT(kind)))
		return;

	if (kind == LAB_RETURN && is_call_stack(lbr)) {
		pop(lbr);
		return;
	}
	move_tos(lbr, 1);
	*lab_lbr_newest(lbr, 0) = encode(kind, from, to,
					 MIN((uint64_t)(now - lbr->last_branch), UINT16_MAX));
	lbr->last_branch = now;
}

void lab_lbr_far_branch(struct lab_pmu *pmu, uint64_t from, bool from_user)
{
	if (lab_config.arch_lbr && !admits_ring(&pmu->lbr, from_user))
		from = UINT64_MAX;
	lab_lbr_branch(pmu, LAB_FAR, from, pmu->env->eip);
}

void lab_lbr_clear(struct lab_lbr *lbr)
{
	memset(lbr->entries, 0, sizeof(lbr->entries));
	lbr->tos = 0;
}

void lab_lbr_disable(struct lab_pmu *pmu)
{
	if (lab_config.arch_lbr)
		pmu->lbr.filter &= ~LBR_CTL_ENABLE;
	else
		pmu->debugctl &= ~DEBUGCTL_LBR;
}

void lab_lbr_freeze(struct lab_pmu *pmu)
{
	if (lab_config.freeze_moves_tos && is_recording(pmu) && is_call_stack(&pmu->lbr))
		move_tos(&pmu->lbr, 1);
	if (lab_version() >= 4)
		pmu->counters.status |= STATUS_LBR_FROZEN;
	else
		lab_lbr_disable(pmu);
}
