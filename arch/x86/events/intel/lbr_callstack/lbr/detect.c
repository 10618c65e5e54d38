// SPDX-License-Identifier: GPL-2.0
/* Which call-stack LBR this CPU has, if any. */
#include <linux/bitops.h>
#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/fpu/types.h>

#include "compat.h"
#include "lbr/detect.h"
#include "lbr/registers.h"

#define CPUID_ARCH_LBR		0x1c
/* In that leaf's EAX, bit n offers a depth of 8 * (n + 1) entries. */
#define EAX_DEPTHS		GENMASK(7, 0)
#define SUPPORTED_DEPTHS	GENMASK(LBR_CS_MAX_CALLS / 8 - 1, 0)
#define EBX_CPL_FILTERING	BIT(0)
#define EBX_BRANCH_FILTERING	BIT(1)
#define EBX_CALL_STACK		BIT(2)
#define NEEDED_FEATURES		(EBX_CPL_FILTERING | EBX_BRANCH_FILTERING | EBX_CALL_STACK)

#define CAPABILITIES_FORMAT	GENMASK(5, 0)

enum legacy_format {
	FORMAT_HASWELL = 4,
	FORMAT_SKYLAKE,
	FORMAT_GOLDMONT,
	FORMAT_GOLDMONT_PLUS,
};

/* No register tells whether a legacy LBR has a call-stack mode. */
static bool __init identify_legacy_model(void)
{
	switch (boot_cpu_data.x86 == 6 ? boot_cpu_data.x86_model : 0) {
	case 0x3c: case 0x3f: case 0x45: case 0x46:		/* Haswell */
	case 0x3d: case 0x47: case 0x4f: case 0x56:		/* Broadwell */
	case 0x4e: case 0x5e: case 0x55: case 0x8e: case 0x9e:	/* Skylake, Kaby Lake */
	case 0xa5: case 0xa6:					/* Comet Lake */
		return true;
	case 0x6a: case 0x6c: case 0x7d: case 0x7e:		/* Ice Lake */
	case 0x8c: case 0x8d: case 0xa7:			/* Tiger Lake, Rocket Lake */
	case 0x5c: case 0x5f: case 0x7a:			/* Goldmont */
	case 0x86: case 0x96: case 0x9c:			/* Tremont */
		lbr_cs_format.coexists_with_pt = true;
		return true;
	default:
		return false;
	}
}

static const char *__init detect_legacy(void)
{
	u64 capabilities, format;

	if (!boot_cpu_has(X86_FEATURE_PDCM) ||
	    rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &capabilities))
		return "this CPU offers no LBR; a hypervisor may be hiding it";

	/* The format goes first: a VM without Architectural LBR comes here with a recent model. */
	format = capabilities & CAPABILITIES_FORMAT;
	if (!format || format > FORMAT_GOLDMONT_PLUS)
		return "this CPU reports no known LBR format; a hypervisor may be hiding it";
	if (format < FORMAT_HASWELL)
		return "this LBR has no call-stack mode, which came with Haswell and Goldmont";
	if (!identify_legacy_model())
		return "this CPU's model does not match its LBR; a hypervisor may have changed it";

	lbr_cs_format.depth = format == FORMAT_HASWELL ? 16 : 32;
	lbr_cs_format.has_info = format == FORMAT_SKYLAKE || format == FORMAT_GOLDMONT_PLUS;
	lbr_cs_format.cycles_in_to = format == FORMAT_GOLDMONT;
	return NULL;
}

static bool __init kernel_enabled_lbr_xstate(void)
{
	u64 components;

	return boot_cpu_has(X86_FEATURE_XSAVES) && !rdmsrq_safe(MSR_IA32_XSS, &components) &&
	       (components & XFEATURE_MASK_LBR);
}

static const char *__init detect_arch(void)
{
	unsigned int depths, features, unused;

	cpuid_count(CPUID_ARCH_LBR, 0, &depths, &features, &unused, &unused);
	if ((features & NEEDED_FEATURES) != NEEDED_FEATURES)
		return "this CPU's LBR offers no call stacks; a hypervisor may be hiding them";
	/* Linux's driver picks the greatest depth. The module shares the ring, so it must too. */
	depths &= EAX_DEPTHS;
	if (!depths || (depths & ~SUPPORTED_DEPTHS))
		return "this CPU's LBR has a depth that is not supported";

	lbr_cs_format.depth = 8 * fls(depths);
	lbr_cs_format.arch = true;
	lbr_cs_format.xsaves = kernel_enabled_lbr_xstate();
	lbr_cs_format.coexists_with_pt = true;
	return NULL;
}

const char *__init lbr_cs_detect(void)
{
	const char *cause;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		return "this is not an Intel CPU";
	cause = boot_cpu_has(X86_FEATURE_ARCH_LBR) ? detect_arch() : detect_legacy();
	if (!cause && !lbr_cs_hw_exists())
		return "the LBR registers fault; a hypervisor may be hiding them";
	return cause;
}
