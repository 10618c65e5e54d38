/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The entries of this CPU's ring, in every format. Callers have IRQs off.
 * Inline and without branches, since a context switch spends its time here.
 */
#ifndef LBR_CS_ENTRIES_H
#define LBR_CS_ENTRIES_H

#include "compat.h"
#include "lbr/registers.h"

/* Above these bits a FROM holds flags. Masked so, a kernel address is still no user address. */
#define FROM_ADDRESS	GENMASK_ULL(60, 0)
#define TO_BELOW_CYCLES	GENMASK_ULL(47, 0)

/**
 * struct lbr_cs_entries - how to find an entry from its age, 0 for the newest
 * @from: the first FROM register
 * @to: the first TO register
 * @top: the index of the newest entry
 * @step: from one entry's index to the next older one's
 * @wrap: the mask that keeps an index within the ring
 * @to_address: the bits of a TO that hold the address
 */
struct lbr_cs_entries {
	u32 from, to;
	u32 top, step, wrap;
	u64 to_address;
};

static __always_inline u32 lbr_cs_read_top(void)
{
	return lbr_cs_format.arch ? 0 : __rdmsr(MSR_LBR_TOS);
}

static __always_inline struct lbr_cs_entries lbr_cs_entries(u32 top)
{
	if (lbr_cs_format.arch)
		return (struct lbr_cs_entries){
			MSR_ARCH_LBR_FROM_0, MSR_ARCH_LBR_TO_0, 0, 1, U32_MAX, U64_MAX
		};
	return (struct lbr_cs_entries){
		MSR_LBR_NHM_FROM, MSR_LBR_NHM_TO, top, -1, lbr_cs_format.depth - 1,
		lbr_cs_format.cycles_in_to ? TO_BELOW_CYCLES : U64_MAX
	};
}

static __always_inline u32 lbr_cs_index(const struct lbr_cs_entries *entries, u32 age)
{
	return (entries->top + age * entries->step) & entries->wrap;
}

static __always_inline u64 lbr_cs_read_from(const struct lbr_cs_entries *entries, u32 age)
{
	return __rdmsr(entries->from + lbr_cs_index(entries, age)) & FROM_ADDRESS;
}

static __always_inline u64 lbr_cs_read_to(const struct lbr_cs_entries *entries, u32 age)
{
	return __rdmsr(entries->to + lbr_cs_index(entries, age)) & entries->to_address;
}

static __always_inline void lbr_cs_write_from(const struct lbr_cs_entries *entries, u32 age,
					      u64 from)
{
	native_wrmsrq(entries->from + lbr_cs_index(entries, age), from);
}

#endif
