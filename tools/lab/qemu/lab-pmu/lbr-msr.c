// SPDX-License-Identifier: GPL-2.0
/* The ring's registers, legacy and architectural. */
#include "qemu/osdep.h"
#include "pmu.h"

#define MSR_CORE2_FROM		0x40
#define MSR_SELECT		0x1c8
#define MSR_TOS			0x1c9
#define MSR_DEBUGCTL		0x1d9
#define MSR_FROM		0x680
#define MSR_TO			0x6c0
#define MSR_INFO		0xdc0
#define BANK_SIZE		0x40

#define DEBUGCTL_VALID		0x5fc3
#define DEBUGCTL_VALID_AMD	0x3f
#define SELECT_VALID		0x3ff
#define CTL_VALID		0x7f000f
#define ADDRESS_BITS		48

/* What a register that this CPU could have, but has not, does. */
static enum lab_access absent(bool ignored, uint64_t *value)
{
	*value = 0;
	return ignored ? LAB_DONE : LAB_FAULT;
}

/* A register whose low @bits hold a sign-extended address, and the rest flags. */
static enum lab_access address(uint64_t *reg, int bits, uint64_t *value, bool write)
{
	uint64_t extended = deposit64(*value, 0, bits, sextract64(*value, 0, ADDRESS_BITS));

	if (write && extended != *value && !lab_config.addresses_are_extended)
		return LAB_FAULT;
	if (write)
		*reg = extended;
	*value = *reg;
	return LAB_DONE;
}

static enum lab_access entry_field(struct lab_lbr *lbr, uint32_t msr, uint64_t *value, bool write)
{
	unsigned int format = lab_config.arch_lbr ? 5 : lab_config.lbr_format;
	unsigned int index = msr % BANK_SIZE;
	struct lab_entry *entry;

	if (index >= lbr->depth)
		return absent(lab_config.reserved_is_ignored, value);
	entry = lab_config.arch_lbr ? lab_lbr_newest(lbr, index) : &lbr->entries[index];

	switch (msr - index) {
	case MSR_FROM:
	case MSR_ARCH_LBR_FROM_0:
		/* Without TSX, format 4 wants the sign in its two TSX bits as well. */
		return address(&entry->from, format == 5 ? 64 : 63, value, write);
	case MSR_TO:
	case MSR_ARCH_LBR_TO_0:
		return address(&entry->to, format == 6 ? ADDRESS_BITS : 64, value, write);
	default:
		if (format != 5)
			return LAB_FAULT;
		return lab_register(&entry->info, lab_config.arch_lbr ? 0xff0000000000ffff :
				    0xe00000000000ffff, value, write);
	}
}

static enum lab_access tos(struct lab_lbr *lbr, uint64_t *value, bool write)
{
	uint64_t position = lbr->tos;
	enum lab_access access = lab_register(&position, lbr->depth - 1, value, write);

	lbr->tos = position;
	return access;
}

static enum lab_access depth(struct lab_lbr *lbr, uint64_t *value, bool write)
{
	if (!write) {
		*value = lbr->depth;
		return LAB_DONE;
	}
	if (*value < 8 || *value > lab_config.lbr_depth || !is_power_of_2(*value))
		return absent(lab_config.reserved_is_ignored, value);
	lbr->depth = *value;
	lab_lbr_clear(lbr);
	return LAB_DONE;
}

static enum lab_access legacy_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	if (lab_config.arch_lbr || !pmu->lbr.depth)
		return absent(lab_config.legacy_msrs_read_zero, value);
	if (msr == MSR_SELECT)
		return lab_control(pmu, &pmu->lbr.filter, SELECT_VALID, value, write);
	if (msr == MSR_TOS)
		return tos(&pmu->lbr, value, write);
	return entry_field(&pmu->lbr, msr, value, write);
}

static enum lab_access arch_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	if (!lab_config.arch_lbr)
		return LAB_FAULT;
	if (msr == MSR_ARCH_LBR_CTL)
		return lab_control(pmu, &pmu->lbr.filter, CTL_VALID, value, write);
	if (msr == MSR_ARCH_LBR_DEPTH)
		return depth(&pmu->lbr, value, write);
	return entry_field(&pmu->lbr, msr, value, write);
}

enum lab_access lab_lbr_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	switch (msr) {
	case MSR_DEBUGCTL:
		if (lab_config.arch_lbr)
			*value &= ~DEBUGCTL_LBR;
		return lab_control(pmu, &pmu->debugctl,
				   lab_is_amd() ? DEBUGCTL_VALID_AMD : DEBUGCTL_VALID,
				   value, write);
	case MSR_CORE2_FROM:
		return LAB_FAULT;
	case MSR_SELECT:
	case MSR_TOS:
	case MSR_FROM ... MSR_FROM + LAB_MAX_DEPTH:
	case MSR_TO ... MSR_TO + LAB_MAX_DEPTH - 1:
	case MSR_INFO ... MSR_INFO + LAB_MAX_DEPTH:
		return legacy_msr(pmu, msr, value, write);
	case MSR_ARCH_LBR_CTL:
	case MSR_ARCH_LBR_DEPTH:
	case MSR_ARCH_LBR_FROM_0 ... MSR_ARCH_LBR_FROM_0 + BANK_SIZE - 1:
	case MSR_ARCH_LBR_TO_0 ... MSR_ARCH_LBR_TO_0 + BANK_SIZE - 1:
	case MSR_ARCH_LBR_INFO_0 ... MSR_ARCH_LBR_INFO_0 + BANK_SIZE - 1:
		return arch_msr(pmu, msr, value, write);
	default:
		return LAB_NOT_OURS;
	}
}
