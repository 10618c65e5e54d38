/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_KERNEL_H
#define SHIM_LINUX_KERNEL_H

#include_next <linux/kernel.h>

#include <linux/minmax.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#undef static_assert
#define static_assert(condition)	_Static_assert(condition, #condition)
#define swap(a, b)		do { __auto_type t_ = (a); (a) = (b); (b) = t_; } while (0)

#endif
