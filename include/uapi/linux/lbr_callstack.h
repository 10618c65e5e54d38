/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_LBR_CALLSTACK_H
#define _UAPI_LINUX_LBR_CALLSTACK_H

/*
 * The marker: an address below vm.mmap_min_addr that stands where frames may be missing.
 * A user call chain has one of three forms:
 *
 *	leaf a b main _start			whole
 *	leaf a b MARKER				cut
 *	leaf a b MARKER d main MARKER		cut, and continued by frame pointers
 *
 * The frames before the first marker are established. Those between two markers are what
 * the stock kernel would report: callers may be missing among them, and they may be false.
 * There is at least one. The first marker may be the first entry.
 *
 * A marker counts against a limit on the depth, and a chain that is not whole always ends
 * in one. In a branch stack it is a record's "from", and may be the next record's "to". In
 * a BPF stack of build IDs, the first marker and all after it are BPF_STACK_BUILD_ID_IP.
 */
#define LBR_CALLSTACK_CUT	0xfff

#endif
