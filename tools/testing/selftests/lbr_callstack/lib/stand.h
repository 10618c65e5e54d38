/* SPDX-License-Identifier: GPL-2.0 */
/* See stand.S. */
#ifndef STAND_H
#define STAND_H

#include <stdint.h>

/* Make hostile_call for ever, in a function whose return address seems at @sp, or above @bp. */
_Noreturn void stand_on_sp(uintptr_t sp, uintptr_t bp);
_Noreturn void stand_on_bp(uintptr_t sp, uintptr_t bp);

/* The workloads of workload.c leave rbp alone, so the kernel's own chain is then just the IP. */
void call_with_null_bp(void (*function)(void));

#endif
