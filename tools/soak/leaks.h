/* SPDX-License-Identifier: GPL-2.0 */
/* The debug kernel's memory. */
#ifndef LEAKS_H
#define LEAKS_H

#include <stdbool.h>

/* What is left in slabs, vmalloc and per-CPU areas once all caches are emptied. */
long kernel_kib(void);
/* Scan, and print what kmemleak reports. It needs kmemleak=on at boot. */
bool kmemleak_is_silent(void);

#endif
