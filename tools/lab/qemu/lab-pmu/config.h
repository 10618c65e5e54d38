/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CPU to model. Each name is a property of the device lab-pmu, and 0 unless
 * lablib/cpus.py sets it; that file says what the switches mean.
 */
#ifndef LAB_PMU_CONFIG_H
#define LAB_PMU_CONFIG_H

#define LAB_PROPERTIES(X)		\
	X(leaf_a_eax)			\
	X(leaf_a_ecx)			\
	X(leaf_a_edx)			\
	X(lbr_format)			\
	X(lbr_depth)			\
	X(arch_lbr)			\
	X(hybrid)			\
	X(pebs)				\
	X(mwait)			\
	X(first_deep_hint)		\
	X(xsaves)			\
	X(xsaves_clears_enable)		\
	X(xrstors_faults_on_depth)	\
	X(ring_is_dead)			\
	X(zero_call_is_pushed)		\
	X(pop_clears_only_from)		\
	X(empty_pop_stays)		\
	X(sleep_keeps_entries)		\
	X(sleep_clears_filter)		\
	X(reset_keeps_entries)		\
	X(step_keeps_enable)		\
	X(freeze_moves_tos)		\
	X(addresses_are_extended)	\
	X(reserved_is_ignored)		\
	X(legacy_msrs_read_zero)	\
	X(truth)			\
	X(truth_has_memory)

#define LAB_FIELD(name) uint32_t name;

struct lab_config {
	LAB_PROPERTIES(LAB_FIELD)
};

extern struct lab_config lab_config;

void lab_config_load(void);

#endif
