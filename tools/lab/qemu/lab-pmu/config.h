/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CPU to model. Each field is a property of the device lab-pmu, and 0 unless
 * lablib/cpus.py sets it; that file says what the switches mean.
 */
#ifndef LAB_PMU_CONFIG_H
#define LAB_PMU_CONFIG_H

struct lab_config {
	uint32_t leaf_a_eax;
	uint32_t leaf_a_ecx;
	uint32_t leaf_a_edx;
	uint32_t lbr_format;
	uint32_t lbr_depth;
	uint32_t arch_lbr;
	uint32_t hybrid;
	uint32_t amd_counters;
	uint32_t pebs_format;
	uint32_t pebs_delay;
	uint32_t mwait;
	uint32_t first_deep_hint;
	uint32_t xsaves;
	uint32_t xsaves_clears_enable;
	uint32_t xrstors_faults_on_depth;
	uint32_t ring_is_dead;
	uint32_t zero_call_is_pushed;
	uint32_t pop_clears_only_from;
	uint32_t empty_pop_stays;
	uint32_t sleep_keeps_entries;
	uint32_t sleep_clears_filter;
	uint32_t reset_keeps_entries;
	uint32_t step_keeps_enable;
	uint32_t freeze_moves_tos;
	uint32_t addresses_are_extended;
	uint32_t reserved_is_ignored;
	uint32_t legacy_msrs_read_zero;
	uint32_t truth;
	uint32_t truth_has_memory;
};

extern struct lab_config lab_config;

void lab_config_load(void);

#endif
