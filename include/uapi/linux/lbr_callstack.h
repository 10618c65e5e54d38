/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_LBR_CALLSTACK_H
#define _UAPI_LINUX_LBR_CALLSTACK_H

/*
 * The last address of a call chain that could not be finished, and the last
 * "from" of such a branch stack. It lies below vm.mmap_min_addr.
 */
#define LBR_CALLSTACK_CUT	0xfff

#endif
