// SPDX-License-Identifier: GPL-2.0
/* Fill lab_config from the options "-global lab-pmu.NAME=NUMBER". */
#include "qemu/osdep.h"
#include "qemu/module.h"
#include "hw/qdev-core.h"

#include "config.h"

#define TYPE_LAB_PMU "lab-pmu"

struct lab_config lab_config;

#define ADD_PROPERTY(name) \
	object_property_add_uint32_ptr(object, #name, &lab_config.name, OBJ_PROP_FLAG_READWRITE);

static void add_properties(Object *object)
{
	LAB_PROPERTIES(ADD_PROPERTY)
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
