/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's memory. */
#ifndef LEAKS_H
#define LEAKS_H

#include <stdbool.h>

/* What is left in slabs, vmalloc and per-CPU areas once all caches are emptied. */
long kernel_kib(void);

/* These two need kmemleak=on at boot. Its own scans would only take time from a test. */
void kmemleak_stop_scanning(void);
/* Scan, and print what it reports, less one leak of Linux's own. */
bool kmemleak_is_silent(void);

#endif
