/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_ASM_BARRIER_H
#define SHIM_ASM_BARRIER_H

/* Orders loads. */
#define smp_rmb()				__atomic_thread_fence(__ATOMIC_ACQUIRE)
/* Later accesses stay behind this load, */
#define smp_load_acquire(pointer)		__atomic_load_n(pointer, __ATOMIC_ACQUIRE)
/* and earlier ones before this store. */
#define smp_store_release(pointer, value)	__atomic_store_n(pointer, value, __ATOMIC_RELEASE)

#endif
