// SPDX-License-Identifier: GPL-2.0
/* CPUID: the features that the model adds to QEMU's, and the lab's own leaves. */
#include "qemu/osdep.h"
#include "pmu.h"

#define LEAF_ACCESSES		0x4c425200
#define LEAF_TRIPWIRE		0x4c425201
#define LEAF_NMIS		0x4c425202

#define MWAIT_SUBSTATES		0x11142120
#define CORE_TYPE_ATOM		0x20000001
#define CORE_TYPE_CORE		0x40000001
#define LBR_DEPTHS_8_16_32	0xb
#define LBR_SLEEP_MAY_CLEAR	BIT(30)
#define LBR_LINEAR_ADDRESSES	BIT(31)
#define LBR_ALL_FEATURES	7
#define LEAF_7_EDX_HYBRID	BIT(15)

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

static void add_xsaves(const struct lab_pmu *pmu, uint32_t subleaf, struct leaf *out)
{
	if (subleaf == 1) {
		out->eax |= CPUID_XSAVE_XSAVES;
		out->ebx = xsave_area_size(pmu->env->xcr0, false) +
			   (pmu->xss ? sizeof(XSavesArchLBR) : 0);
		out->ecx = XSTATE_ARCH_LBR_MASK;
	} else if (subleaf == XSTATE_ARCH_LBR_BIT) {
		*out = (struct leaf) { .eax = sizeof(XSavesArchLBR), .ecx = 1 };
	}
}

static void add_features(const struct lab_pmu *pmu, uint32_t leaf, uint32_t subleaf,
			 struct leaf *out)
{
	const struct lab_config *config = &lab_config;

	switch (leaf) {
	case 1:
		out->ecx |= (lab_version() ? CPUID_EXT_PDCM : 0) |
			    (config->pebs_format ? CPUID_EXT_DTES64 : 0);
		out->edx |= config->pebs_format ? CPUID_DTS : 0;
		break;
	case 5:
		if (config->mwait)
			*out = (struct leaf) { LAB_LINE_SIZE, LAB_LINE_SIZE,
					       CPUID_MWAIT_EMX | CPUID_MWAIT_IBE, MWAIT_SUBSTATES };
		break;
	case 7:
		if (subleaf == 0)
			out->edx |= (config->arch_lbr ? CPUID_7_0_EDX_ARCH_LBR : 0) |
				    (config->hybrid ? LEAF_7_EDX_HYBRID : 0);
		break;
	case 0xa:
		*out = (struct leaf) { config->leaf_a_eax, 0, config->leaf_a_ecx,
				       config->leaf_a_edx };
		break;
	case 0xd:
		if (config->xsaves)
			add_xsaves(pmu, subleaf, out);
		break;
	case 0x1a:
		if (config->hybrid)
			out->eax = lab_is_atom(pmu) ? CORE_TYPE_ATOM : CORE_TYPE_CORE;
		break;
	case 0x1c:
		if (config->arch_lbr)
			*out = (struct leaf) { LBR_DEPTHS_8_16_32 | LBR_SLEEP_MAY_CLEAR |
					       (lab_is_atom(pmu) ? LBR_LINEAR_ADDRESSES : 0),
					       LBR_ALL_FEATURES, LBR_ALL_FEATURES };
		break;
	case 0x80000001:
		out->ecx |= lab_is_amd() ? CPUID_EXT3_PERFCORE : 0;
		break;
	case 0x80000007:
		/* Linux gives up a TSC that deep C-states could stop. */
		out->edx |= config->mwait ? CPUID_APM_INVTSC : 0;
		break;
	}
}

void lab_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf,
	       uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	struct lab_pmu *pmu = env->lab.pmu;
	struct lab_accesses accesses;
	struct leaf out = { };

	switch (leaf) {
	case LEAF_ACCESSES:
		accesses = lab_count_accesses(pmu, subleaf, env->regs[R_EDX]);
		out.eax = accesses.reads;
		out.ebx = accesses.writes;
		break;
	case LEAF_TRIPWIRE:
		out.eax = lab_tripwire_arm(pmu, env->regs[R_EDX], subleaf, env->regs[R_EBX]);
		break;
	case LEAF_NMIS:
		out = (struct leaf) { pmu->nmis.instructions, pmu->nmis.instructions >> 32,
				      pmu->nmis.count };
		break;
	default:
		cpu_x86_cpuid(env, leaf, subleaf, &out.eax, &out.ebx, &out.ecx, &out.edx);
		add_features(pmu, leaf, subleaf, &out);
	}
	*eax = out.eax;
	*ebx = out.ebx;
	*ecx = out.ecx;
	*edx = out.edx;
}
