// SPDX-License-Identifier: GPL-2.0
/* Fill lab_config from the options "-global lab-pmu.NAME=NUMBER". */
#include "qemu/osdep.h"
#include "qemu/module.h"
#include "hw/qdev-core.h"

#include "config.h"

#define TYPE_LAB_PMU "lab-pmu"

struct lab_config lab_config;

#define ADD(name) \
	object_property_add_uint32_ptr(object, #name, &lab_config.name, OBJ_PROP_FLAG_READWRITE)

static void add_properties(Object *object)
{
	ADD(leaf_a_eax);
	ADD(leaf_a_ecx);
	ADD(leaf_a_edx);
	ADD(lbr_format);
	ADD(lbr_depth);
	ADD(arch_lbr);
	ADD(hybrid);
	ADD(amd_counters);
	ADD(pebs_format);
	ADD(pebs_delay);
	ADD(mwait);
	ADD(first_deep_hint);
	ADD(xsaves);
	ADD(xsaves_clears_enable);
	ADD(xrstors_faults_on_depth);
	ADD(ring_is_dead);
	ADD(zero_call_is_pushed);
	ADD(pop_clears_only_from);
	ADD(empty_pop_stays);
	ADD(sleep_keeps_entries);
	ADD(sleep_clears_filter);
	ADD(reset_keeps_entries);
	ADD(step_keeps_enable);
	ADD(freeze_moves_tos);
	ADD(addresses_are_extended);
	ADD(reserved_is_ignored);
	ADD(legacy_msrs_read_zero);
	ADD(truth);
	ADD(truth_has_memory);
}

/* QEMU applies such options to each device that is made, so make one. */
void lab_config_load(void)
{
	object_unref(object_new(TYPE_LAB_PMU));
}

static const TypeInfo types[] = {
	{ .name = TYPE_LAB_PMU, .parent = TYPE_DEVICE, .instance_init = add_properties },
};

DEFINE_TYPES(types)
