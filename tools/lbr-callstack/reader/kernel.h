/* SPDX-License-Identifier: GPL-2.0 */
/* The names of the kernel's functions. */
#ifndef LBR_CALLSTACK_KERNEL_H
#define LBR_CALLSTACK_KERNEL_H

#include "reader.h"

void kernel_released(const char *release);
void kernel_mapped(const char *path, const struct build_id *id, u64 start, u64 offset);
void kernel_symbol_changed(u64 start, u32 size, const char *name, bool is_removed);
bool is_running_kernel(void);
void refresh_kernel_symbols(void);

const char *kernel_symbol(u64 address, u64 *serial);
u64 kernel_address(const char *name);

#endif
