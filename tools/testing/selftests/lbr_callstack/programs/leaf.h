/* SPDX-License-Identifier: GPL-2.0 */
/* Without unwind tables, a function's extent is that of a section of its own. */
#ifndef LEAF_H
#define LEAF_H

#include "../lib/truth.h"

extern const char first_leaf_start[] __asm__("__start_first_leaf");
extern const char first_leaf_end[] __asm__("__stop_first_leaf");
extern const char second_leaf_start[] __asm__("__start_second_leaf");
extern const char second_leaf_end[] __asm__("__stop_second_leaf");

#endif
