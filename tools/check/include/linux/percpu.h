/* SPDX-License-Identifier: GPL-2.0 */
/* A host program is one CPU. */
#ifndef CHECK_LINUX_PERCPU_H
#define CHECK_LINUX_PERCPU_H

#define DEFINE_PER_CPU(type, name)	typeof(type) name
#define DECLARE_PER_CPU(type, name)	extern typeof(type) name
#define this_cpu_inc(variable)		((variable)++)

#endif
