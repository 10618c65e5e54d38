// SPDX-License-Identifier: GPL-2.0
/*
 * Where evidence ends, a chain goes on with what the stock kernel would report: the frame
 * records that the sampled rbp leads to. Those in the part of the stack that the chain
 * already explains are left out. So the result has every true frame of the stock walk, and
 * no false one that the stock walk has not.
 */
#include <uapi/linux/lbr_callstack.h>

#include "unwind/fallback.h"

static bool is_explained(const struct lbr_cs_explained *explained, u64 slot)
{
	unsigned int i;

	for (i = 0; i < explained->count; i++)
		if (slot >= explained->ranges[i].start && slot < explained->ranges[i].end)
			return true;
	return false;
}

/*
 * To look an address up costs more than to read it. Once a third of the reserve is gone,
 * addresses are taken as the stock kernel takes them, so that the rest reaches the root.
 */
static bool may_be_code(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample, u64 ip)
{
	if (ip < sample->min_address || !lbr_cs_is_user_address(ip))
		return false;
	return *sample->budget < sample->allowance.reserve / 3 * 2 ||
	       lbr_cs_region(memory, ip - 1)->kind != LBR_CS_REGION_NO_CODE;
}

void lbr_cs_fall_back(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		      const struct lbr_cs_explained *explained, struct lbr_cs_chain *chain)
{
	u64 record = sample->regs[LBR_CS_BP], next, ip;
	unsigned int records, length = chain->nr + 1;
	int left = *sample->budget;

	*sample->budget = sample->allowance.reserve;
	for (records = 0; records < chain->max && length < chain->max; records++) {
		if (records >= LBR_CS_USUAL_DEPTH)
			*sample->budget += sample->allowance.per_frame;
		if (*sample->budget < 0 || !lbr_cs_read_stack(memory, record, &next))
			break;
		if (!is_explained(explained, record + 8)) {
			if (!lbr_cs_read_stack(memory, record + 8, &ip) ||
			    !may_be_code(memory, sample, ip))
				break;
			chain->ip[length++] = ip;
		}
		if (next == record)
			break;
		record = next;
	}
	*sample->budget += left - sample->allowance.reserve;

	chain->length = chain->nr;
	if (length > chain->nr + 1) {
		chain->ip[chain->nr] = LBR_CALLSTACK_CUT;
		chain->length = length;
	}
}

void lbr_cs_unwind_without_evidence(struct lbr_cs_memory *memory,
				    const struct lbr_cs_sample *sample, struct lbr_cs_chain *chain)
{
	static const struct lbr_cs_explained nothing;

	*sample->budget = sample->allowance.initial;
	chain->nr = 0;
	lbr_cs_fall_back(memory, sample, &nothing, chain);
}
