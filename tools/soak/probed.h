/* SPDX-License-Identifier: GPL-2.0 */
/* A label inside a function of registers_test.c. */
#ifndef PROBED_H
#define PROBED_H

extern const char probed_nop[];

#endif
