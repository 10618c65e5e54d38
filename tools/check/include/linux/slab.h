/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's allocators, as libc's. */
#ifndef CHECK_LINUX_SLAB_H
#define CHECK_LINUX_SLAB_H

#include <stdlib.h>

#define kmalloc(size, flags)	malloc(size)
#define kzalloc(size, flags)	calloc(1, size)
#define kvzalloc		kzalloc
#define kfree			free
#define kvfree			free

#endif
