/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_ATOMIC_H
#define SHIM_LINUX_ATOMIC_H

#define cmpxchg(pointer, old, new)	__sync_val_compare_and_swap(pointer, old, new)

#endif
