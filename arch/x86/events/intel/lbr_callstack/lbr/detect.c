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
#define ARCH_DEPTHS		GENMASK(LBR_CS_MAX_CALLS / 8 - 1, 0)
/* Filtering by privilege, filtering by type, and call-stack mode. */
#define ARCH_NEEDED		GENMASK(2, 0)

#define CAPABILITIES_FORMAT	GENMASK(5, 0)

enum legacy_format {
	FORMAT_HASWELL = 4,
	FORMAT_SKYLAKE,
	FORMAT_GOLDMONT,
	FORMAT_GOLDMONT_PLUS,
};

static const char no_call_stacks[] =
	"this CPU's LBR has no call-stack mode, which came with Haswell and Goldmont";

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
	if (!identify_legacy_model())
		return no_call_stacks;

	format = capabilities & CAPABILITIES_FORMAT;
	if (format < FORMAT_HASWELL || format > FORMAT_GOLDMONT_PLUS)
		return "this CPU reports no known LBR format; a hypervisor may be hiding it";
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
	if ((features & ARCH_NEEDED) != ARCH_NEEDED)
		return no_call_stacks;
	/* Linux's driver picks the deepest, and the two must agree. */
	depths &= GENMASK(7, 0);
	if (!depths || (depths & ~ARCH_DEPTHS))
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
