// SPDX-License-Identifier: GPL-2.0
/* Architectural LBR moved whole, by XSAVES and XRSTORS. Callers have IRQs off. */
#include <linux/percpu.h>
#include <asm/asm.h>
#include <asm/fpu/types.h>
#include <asm/fpu/xstate.h>

#include "compat.h"
#include "lbr/registers.h"
#include "lbr/xstate.h"

/* A compacted XSAVE area whose only component is the LBR. */
struct lbr_area {
	struct fxregs_state legacy;
	struct xstate_header header;
	u64 control;
	u64 depth;
	struct lbr_entry last_event;
	struct lbr_entry entries[LBR_CS_MAX_CALLS];
} __aligned(XSAVE_ALIGNMENT);

static struct lbr_area __percpu *saved __read_mostly;
static struct lbr_area prepared __ro_after_init;

int __init lbr_cs_xstate_init(void)
{
	if (!lbr_cs_format.xsaves)
		return 0;
	saved = alloc_percpu(struct lbr_area);
	return saved ? 0 : -ENOMEM;
}

void lbr_cs_xstate_exit(void)
{
	free_percpu(saved);
}

void lbr_cs_xstate_prepare(u64 newest)
{
	unsigned int age;

	prepared.header.xfeatures = XFEATURE_MASK_LBR;
	prepared.header.xcomp_bv = XCOMP_BV_COMPACTED_FORMAT | XFEATURE_MASK_LBR;
	prepared.control = lbr_cs_arch_control(LBR_CS_USER_CALLS);
	prepared.depth = lbr_cs_format.depth;
	for (age = 0; age < lbr_cs_format.depth; age++)
		prepared.entries[age].from = newest - age;
}

const struct lbr_entry *lbr_cs_xstate_save(void)
{
	struct lbr_area *area = this_cpu_ptr(saved);

	/* XSAVES writes nothing for a component in its initial state. */
	area->control = 0;
	asm volatile("1: xsaves64 %0\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : "+m" (*area) : "a" ((u32)XFEATURE_MASK_LBR), "d" (0));
	if (area->control != prepared.control || area->depth != prepared.depth)
		return NULL;
	return area->entries;
}

/* A fault, as when firmware changed the depth, leaves the ring as it was. */
void lbr_cs_xstate_restore(void)
{
	asm volatile("1: xrstors64 %0\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : : "m" (prepared), "a" ((u32)XFEATURE_MASK_LBR), "d" (0) : "memory");
}
